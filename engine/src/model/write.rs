//! An agent's request to write a file.

use serde::{Deserialize, Serialize};

use super::{Location, Time};

/// A request to write a file. Whether it succeeded is not consulted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub struct Write {
    pub agent: String,
    pub session: String,
    pub parent: Option<String>,
    pub at: Option<Time>,
    /// Absolute, and without symbolic links by the time that the engine gets it.
    pub path: Location,
    pub cwd: Option<Location>,
    /// As the log names it.
    pub branch: Option<String>,
    /// A hash of the call, and its record's position. Together they tell a write that is read again.
    pub mark: u32,
    pub position: u64,
    /// Its log has been rewritten, so positions have moved.
    pub is_reread: bool,
}
