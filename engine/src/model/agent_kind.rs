//! The name of each agent that can run in a pane.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Defines [`AgentKind`] from one line for each agent, so that its variants and their names cannot disagree.
macro_rules! agent_kinds {
    ($($variant:ident = $name:literal,)+) => {
        /// What runs in a pane: an agent, or a shell with no agent in it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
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

// Add an agent at the end, because the journal stores a kind by its position.
// The compiler then asks for the agent's line in `agents::profile`.
agent_kinds! {
    Amplifier = "amplifier",
    Claude = "claude",
    Codex = "codex",
    OpenCode = "opencode",
}

impl fmt::Display for AgentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for AgentKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| format!("the agents are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
