//! What a running agent reports about itself.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::{Location, SessionId};

/// A pid with its start time, which tells the process from a later one with the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Process {
    pub pid: u32,
    pub start: u64,
}

/// What an agent reports that it is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Working,
    /// Waiting for the user to answer a dialog, such as a request for permission.
    Blocked,
    /// Idle, after a turn that was not interrupted.
    Finished,
}

/// What an agent's process says about the session that it is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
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
