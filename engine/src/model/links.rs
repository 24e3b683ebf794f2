//! What is found by comparing the files that sessions write.

use serde::{Deserialize, Serialize};

use super::{Location, PaneName, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Worktree {
    pub root: Location,
    /// Git's common directory, which all worktrees of a repository share.
    pub repository: Location,
    /// `None` on a detached HEAD, or before the first commit.
    pub branch: Option<String>,
}

/// Matching writes of two sessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Match {
    /// The smaller id comes first.
    pub sessions: [String; 2],
    /// The agent of each session, in the same order.
    pub agents: [String; 2],
    /// How many pairs of writes matched.
    pub count: u64,
    /// When the earliest pair of writes was complete, which is the time of its later write.
    pub first: Time,
    /// When the latest pair of writes was complete.
    pub last: Time,
    /// The file of the earliest pair.
    pub path: Location,
    /// That file's repository, or its directory if it is in none.
    pub workspace: Location,
    pub branch: Option<String>,
}

/// Two running panes that write the very same file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Conflict {
    pub pane: PaneName,
    pub with: PaneName,
    pub path: Location,
}
