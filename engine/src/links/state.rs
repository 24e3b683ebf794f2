//! All that the engine remembers of file writes, and the operations on it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::conflicts::{self, Conflicts};
use super::index::{Index, Insertion, WriteSeries, file_key};
use super::pairs::Matches;
use super::workspaces::{Placement, SeenWrite, Workspaces, directory_of};
use crate::model::links::{Conflict, Match, Worktree};
use crate::model::{Location, PaneName, SessionId, Time, Write};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Links {
    index: Index,
    workspaces: Workspaces,
    conflicts: Conflicts,
}

/// What became of a write that was given to [`Links::add_write`].
pub(crate) enum Intake {
    /// The write is in the index, under the key `file`.
    Indexed {
        file: String,
        /// Writes that it could have matched were evicted for lack of room.
        may_miss_partners: bool,
    },
    /// The write waits until the caller has looked up this directory and called [`Links::set_worktree`].
    NeedsWorktreeOf(Location),
    /// The write waits for a lookup that is already under way.
    Waiting,
    /// The write is known already, or is too old to matter.
    Ignored,
    /// The write was dropped, because the index has no room.
    IndexFull,
    /// The write was dropped, because too many are waiting for lookups.
    TooManyWaiting,
}

impl Links {
    /// Indexes a write, or holds it until its worktree is known. The pairs that it makes are added to `matches`.
    pub(crate) fn add_write(&mut self, seen: SeenWrite, now: Time, matches: &mut Matches) -> Intake {
        let unknown_directory = match self.workspaces.place(&seen, now) {
            Ok(placement) => return self.index_write(&seen.write, placement, now, matches),
            Err(directory) => directory,
        };
        if self.workspaces.is_full() {
            return Intake::TooManyWaiting;
        }
        let is_first = self.workspaces.wait_for(&unknown_directory, seen);
        if is_first { Intake::NeedsWorktreeOf(unknown_directory) } else { Intake::Waiting }
    }

    fn index_write(&mut self, write: &Write, placement: Placement, now: Time, matches: &mut Matches) -> Intake {
        let file = file_key(&write.path, placement.worktree.as_ref());
        let series = WriteSeries::of(write, placement.branch);
        match self.index.insert(&file, &series, write, now) {
            Insertion::Ignored => Intake::Ignored,
            Insertion::NoRoom => Intake::IndexFull,
            Insertion::Added { matches: new_matches, may_miss_partners } => {
                let workspace = match placement.worktree {
                    Some(worktree) => worktree.repository,
                    None => directory_of(&write.path),
                };
                for found in new_matches {
                    matches.add(Match { workspace: workspace.clone(), ..found });
                }
                Intake::Indexed { file, may_miss_partners }
            }
        }
    }

    /// Records which worktree a directory is in. Returns the writes that waited for that, to be added again.
    pub(crate) fn set_worktree(
        &mut self,
        directory: Location,
        worktree: Option<Worktree>,
        now: Time,
    ) -> Vec<SeenWrite> {
        self.workspaces.answer(directory, worktree, now)
    }

    /// The directories whose worktree has been asked for and is not yet known.
    pub(crate) fn unanswered(&self) -> BTreeSet<Location> {
        self.workspaces.unanswered()
    }

    /// The keys of the files that `session` has written and that have other writes too.
    pub(crate) fn files_shared_by(&self, session: &SessionId) -> Vec<String> {
        self.index.files_shared_by(session)
    }

    /// The conflicts over one file, including those already reported. `pane_of` gives the pane that holds a session.
    pub(crate) fn find_conflicts<'a>(
        &self,
        file: &str,
        now: Time,
        pane_of: impl Fn(&SessionId) -> Option<&'a PaneName>,
    ) -> Vec<Conflict> {
        conflicts::find(self.index.series_of(file), now, pane_of)
    }

    /// Returns true if the conflict is new, and so must be reported.
    pub(crate) fn remember_conflict(&mut self, conflict: &Conflict) -> bool {
        self.conflicts.insert(conflict)
    }

    /// The conflicts that involve a pane, each with that pane in [`Conflict::pane`].
    pub(crate) fn conflicts_of(&self, pane: &PaneName) -> impl Iterator<Item = Conflict> {
        self.conflicts.of_pane(pane)
    }

    pub(crate) fn forget_pane(&mut self, pane: &PaneName) {
        self.conflicts.forget_pane(pane);
    }
}
