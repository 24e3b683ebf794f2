//! How many messages a stored conversation has.

use serde::{Deserialize, Serialize};

/// Counts of user and assistant messages. Those that a repair adds are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Messages {
    /// What a resume would give the model.
    pub loaded: u64,
    /// Compacted, rewound or abandoned, on record.
    pub set_aside: u64,
    /// In the store, and hidden by damage.
    pub hidden: u64,
}

impl Messages {
    pub fn held(self) -> u64 {
        self.accounted_for().saturating_add(self.hidden)
    }

    /// Only a loss makes this fall.
    pub fn accounted_for(self) -> u64 {
        self.loaded.saturating_add(self.set_aside)
    }
}
