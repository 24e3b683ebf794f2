//! The name of each agent that can run in a pane.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::with_agent_list;

macro_rules! define_agent_kind {
    (in_panes { $($variant:ident = $name:literal in $folder:ident,)+ } write_only $others:tt) => {
        /// What runs in a pane: an agent, or a shell with no agent in it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[derive(schemars::JsonSchema)]
        #[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
        pub enum AgentKind {
            #[serde(rename = "shell")]
            Shell,
            $(#[serde(rename = $name)] $variant,)+
        }

        impl AgentKind {
            /// Every agent, and then the shell.
            pub const ALL: [Self; [$($name),+].len() + 1] = [$(Self::$variant,)+ Self::Shell];

            /// The name used in JSON and on the command line. It is also the name of the agent's program.
            pub fn name(self) -> &'static str {
                match self {
                    Self::Shell => "shell",
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

with_agent_list!(define_agent_kind);

impl fmt::Display for AgentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for AgentKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match Self::ALL.into_iter().find(|kind| kind.name() == name) {
            Some(kind) => Ok(kind),
            None => Err(format!("the agents are {}", Self::ALL.map(Self::name).join(", "))),
        }
    }
}
