//! Sessions that wrote the same file at about the same time. A pair is a hint, never a fact.

mod conflicts;
mod gate;
mod index;
mod openclaw;
mod workspaces;
mod writes;

pub use conflicts::Conflict;
pub use gate::Gate;
use serde::{Deserialize, Serialize};
pub use workspaces::Worktree;
pub use writes::{Author, Rows, Surroundings, Write, WriteReader, authors};
pub(crate) use writes::{Requested, patched_paths};

use crate::filing::Filing;
use crate::reducer::Step;
use crate::{Location, Millis, Time, What};
use index::{Index, Lane};
use workspaces::Workspaces;

/// Two writes this close together match.
pub const WINDOW: Millis = 30 * 60_000;
/// An older write is not read. Logs are read in any order, so the index keeps writes for this long too.
pub const HORIZON: Millis = 48 * 3_600_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Links {
    index: Index,
    workspaces: Workspaces,
    pub conflicts: Vec<Conflict>,
}

/// One write with the writes of one other session. The fields of a pair are the sum, the least or the greatest
/// of these, so the order of reading has no influence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Match {
    /// The smaller id comes first.
    pub sessions: [String; 2],
    pub agents: [String; 2],
    pub count: u64,
    /// The later write's time, in the earliest and in the latest of those matches.
    pub first: Time,
    pub last: Time,
    pub path: Location,
    pub workspace: Location,
    pub branch: Option<String>,
}

impl Step<'_> {
    /// `worktree` holds the file, and was on `branch`.
    fn take_write(&mut self, write: Write, worktree: Option<Worktree>, branch: Option<String>) {
        let file = index::file_key(&write.path, worktree.as_ref());
        let lane = Lane::of(&write, branch);
        let matches = match self.engine.links.index.insert(&file, &lane, &write, self.now) {
            Ok(Some(matches)) => matches,
            Ok(None) => return,
            Err(full) => return self.warn_once(full),
        };
        let directory = || write.path.path().parent().unwrap_or(write.path.path()).as_str().into();
        let workspace = worktree.map_or_else(directory, |worktree| worktree.repository);
        for found in matches {
            let found = Match { workspace: workspace.clone(), ..found };
            self.announce(
                None,
                What::LinkFound { sessions: found.sessions.clone(), path: found.path.clone(), count: found.count },
            );
            self.file(Filing::Match(found));
        }
        if self.engine.links.index.take_overflow() {
            self.warn_once("the index of file writes is full, so the oldest are no longer paired");
        }
        self.find_conflicts(&file);
    }
}
