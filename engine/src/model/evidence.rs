//! The grades of evidence for a binding.

use serde::{Deserialize, Serialize};

/// Why a pane is believed to hold a session, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The session's file appeared while no other process of that agent could have made it.
    Birth,
    /// The session's file appeared a long time after an Enter in this pane.
    Late,
    /// A turn began there just after an Enter in this pane.
    Enter,
    /// The session has a prompt that was typed in this pane.
    Prompt,
    /// The agent's command line names the session.
    Assigned,
    /// The agent's process names the session.
    Process,
    /// The user named the session, with `paneward bind`.
    Manual,
}

impl Evidence {
    /// Whether the binding rests on timing, so that an agent outside any pane could have fooled it.
    pub fn is_inferred(self) -> bool {
        self <= Self::Enter
    }

    /// Whether neither the agent, a matching prompt nor a count of processes has confirmed the binding.
    pub(crate) fn is_guess(self) -> bool {
        matches!(self, Self::Enter | Self::Late)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Birth => "birth",
            Self::Late => "late",
            Self::Enter => "enter",
            Self::Prompt => "prompt",
            Self::Assigned => "assigned",
            Self::Process => "process",
            Self::Manual => "manual",
        }
    }
}
