//! A prompt that a script has sent, and how far it has got. Its text never reaches the engine.

use serde::{Deserialize, Serialize};

use super::{Time, TurnPosition};

/// Why a prompt was not taken, or a wait cannot succeed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The agent waits for the answer to a dialog.
    Blocked,
    /// The pane is down or closed, or its agent has ended.
    Gone,
    SignalLost,
    /// The prompt may have been typed, and no record shows it.
    Unconfirmed,
    /// The pane was parked, and has not come back `OK`.
    NotWoken,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Not typed yet. `has_draft` says that the host has found other text in the agent's input box.
    Waiting {
        has_draft: bool,
    },
    /// The host has been asked to type it.
    Typing,
    /// The host has typed it, and no turn shows it yet.
    Typed {
        at: Time,
    },
    /// The agent has taken it, as the turn with this `seq`, or as a command that started no turn.
    Taken {
        seq: Option<u64>,
    },
    Failed(Stop),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct QueuedPrompt {
    /// The number under which the driver keeps the text.
    pub ticket: u64,
    pub stage: Stage,
    pub(crate) is_command: bool,
    /// When the present stage times out.
    pub(crate) due: Option<Time>,
    /// After a restart of the daemon: when the prompt is dropped, unless its sender has asked again.
    #[serde(rename = "orphaned")]
    pub(crate) sender_due: Option<Time>,
    /// Where the turn that it started is, so that the sender reads that turn's reply and no other.
    #[serde(default)]
    pub position: Option<TurnPosition>,
    /// The agent logged another prompt than the one that was sent, as when it was typed into an unseen draft.
    #[serde(default)]
    pub has_other_text: bool,
    /// Its turn was dropped without an end, so the `seq` that it was promised will be another turn's.
    #[serde(default)]
    pub is_abandoned: bool,
    /// The prompt failed after its host was asked to type it.
    #[serde(default)]
    pub may_be_typed: bool,
    /// The prompt failed before its host had answered that request.
    #[serde(default)]
    pub is_unanswered: bool,
}
