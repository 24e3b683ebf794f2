//! How many messages a stored session has.

use serde::{Deserialize, Serialize};

/// Counts of user and assistant messages. Those that a repair adds are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Messages {
    /// The messages that a resume would give the model.
    pub loaded: u64,
    /// The messages that the store records as compacted, rewound or abandoned.
    pub set_aside: u64,
    /// The messages that are in the store, but that damage keeps the agent from loading.
    pub hidden: u64,
}

impl Messages {
    /// All messages in the store.
    pub fn held(self) -> u64 {
        self.accounted_for().saturating_add(self.hidden)
    }

    /// The messages that are loaded or were set aside on purpose. This count falls only if history is lost.
    pub fn accounted_for(self) -> u64 {
        self.loaded.saturating_add(self.set_aside)
    }
}
