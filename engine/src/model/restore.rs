//! What a restore finds on disk, and what can hold a pane back.

use serde::{Deserialize, Serialize};

use super::{Exit, Location, Messages, Millis, PaneName, SessionId};

/// An agent gets this long from its launch to take input.
pub const READY_WITHIN: Millis = 30_000;

/// What is on disk for a pane that is down.
/// The engine plans from it, and from what it knows of the pane itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Survey {
    pub pane: PaneName,
    /// The session that was looked at.
    pub session: Option<SessionId>,
    pub obstacle: Option<Obstacle>,
    pub needs_repair: bool,
    /// The session's messages, as they will be after a repair.
    pub messages: Option<Messages>,
}

/// Why a pane has not come back. Stored in the journal by position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NoIdentity,
    HeldBy(PaneName),
    NoLaunchRecord,
    MissingDirectory(Location),
    MissingProgram(String),
    MissingSecrets(Vec<String>),
    MissingConversation,
    EmptyConversation,
    Unrepairable,
    /// The launch failed with this message.
    Failed(String),
    Exited(Option<Exit>),
    NotReady,
    /// Another host has been told to resume the pane, and has not reported yet.
    HandedOver,
    /// The pane's command cannot be made again from what was recorded.
    NeedsCommand(CommandFault),
}

/// Why a recorded command cannot be run again. Stored in the journal by position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CommandFault {
    /// The command held a credential, which was not stored.
    Secret,
    /// The agent ran under a wrapper that is not known to pass a resume option on.
    Wrapper,
    /// Neither the settings nor the custom agent itself have said how its session is resumed.
    Unresumable,
    /// The agent erased its arguments before they could be recorded.
    Erased,
}
