//! Sessions that wrote the same file at about the same time. A pair is a hint, never a fact.

mod conflicts;
mod gate;
mod index;
mod workspaces;

use std::collections::{BTreeMap, BTreeSet};

pub use conflicts::Conflict;
pub use gate::Gate;
use serde::{Deserialize, Serialize};
pub use workspaces::Worktree;

pub use crate::agents::authors;
pub use crate::formats::writes::{Author, Rows, Surroundings, WriteReader};
pub use crate::model::Write;

use crate::filing::{Filing, Loss};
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

/// The matching writes of two sessions that one step found. The fields of a pair are the sum, the least or the greatest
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

impl Match {
    fn absorb(&mut self, mut other: Self) {
        if (other.first, &other.path) < (self.first, &self.path) {
            std::mem::swap(self, &mut other);
        }
        self.count = self.count.saturating_add(other.count);
        self.last = self.last.max(other.last);
    }
}

/// What the writes of one step have led to. A pair is announced and filed once for all of them, since a busy day
/// has far more matching writes than pairs.
#[derive(Default)]
struct Findings {
    matches: BTreeMap<[String; 2], Match>,
    losses: BTreeSet<Loss>,
}

impl Step<'_> {
    /// `worktree` holds the file, and was on `branch`.
    fn take_write(
        &mut self,
        write: Write,
        worktree: Option<Worktree>,
        branch: Option<String>,
        findings: &mut Findings,
    ) {
        let file = index::file_key(&write.path, worktree.as_ref());
        let lane = Lane::of(&write, branch);
        let insertion = self.engine.links.index.insert(&file, &lane, &write, self.now);
        if insertion.may_miss_partners {
            findings.losses.insert(Loss::IndexFull);
        }
        let Some(matches) = insertion.matches else { return };
        let directory = || write.path.path().parent().unwrap_or(write.path.path()).as_str().into();
        let workspace = worktree.map_or_else(directory, |worktree| worktree.repository);
        for found in matches {
            let found = Match { workspace: workspace.clone(), ..found };
            if let Some(earlier) = findings.matches.get_mut(&found.sessions) {
                earlier.absorb(found);
            } else {
                findings.matches.insert(found.sessions.clone(), found);
            }
        }
        self.find_conflicts(&file);
    }

    fn report_findings(&mut self, findings: Findings) {
        for (sessions, found) in findings.matches {
            self.announce(None, What::LinkFound { sessions, path: found.path.clone(), count: found.count });
            self.file(Filing::Match(found));
        }
        for loss in findings.losses {
            self.file_loss(loss);
        }
    }
}
