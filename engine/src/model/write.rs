//! An agent's request to write a file.

use serde::{Deserialize, Serialize};

use super::{Location, Time};

/// A request to write a file. Whether it succeeded is not consulted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(default)]
pub struct Write {
    pub agent: String,
    pub session: String,
    /// For a sub-agent, the session that it works for.
    pub parent: Option<String>,
    pub at: Option<Time>,
    /// Absolute, and without symbolic links by the time that the engine gets it.
    pub path: Location,
    pub cwd: Option<Location>,
    /// The git branch that the log names.
    pub branch: Option<String>,
    /// A hash of the tool call. With `position`, it identifies a write that is read a second time.
    pub mark: u32,
    /// Where the call's record is in its log.
    pub position: u64,
    /// The log has been rewritten, so `position` may differ from what it was when first read.
    pub is_reread: bool,
}
