//! What a running agent reports about itself.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::{Location, SessionId, Time};

/// A pid with its start time, which tells the process from a later one with the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Process {
    pub pid: u32,
    pub start: u64,
}

/// What an agent reports that it is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Working,
    /// Waiting for the user to answer a dialog, such as a request for permission.
    Blocked,
    /// Idle, after a turn that was not interrupted.
    Finished,
    /// Idle, while the terminal shows a list of sessions. What is typed there does not go to this one.
    Browsing,
    /// Idle, while a command that the agent has started runs on.
    Background,
    /// Idle, after a turn that failed.
    Failed,
}

/// What an agent's process says about the session that it is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Claim {
    pub process: Process,
    /// `None` while the agent shows no session.
    pub session: Option<SessionId>,
    /// Sessions that the process opened earlier and still has open.
    pub others: Vec<SessionId>,
    pub cwd: Option<Location>,
    pub activity: Option<Activity>,
    pub version: Option<String>,
}

/// A lock that an agent's process holds on a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct SessionLock {
    pub session: SessionId,
    pub kind: LockKind,
    /// `None` on a file system that keeps no creation time.
    pub created: Option<Time>,
}

/// What the header of a locked session's log says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LockKind {
    /// There is no log. The session is a new one, or a helper of the agent's own that will never have one.
    Unlogged,
    Main,
    /// A sub-agent's session, or a side conversation.
    Child,
}
