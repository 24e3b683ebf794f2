//! Remembers which git worktree a directory is in, and that worktree's branch.
//!
//! The engine cannot look these up itself. A write therefore waits for the answers that it needs, so that even a
//! session's first write has its workspace.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::links::Worktree;
use crate::model::{Location, Millis, Time, Write};

/// An answer is used for this long. A write that is read within this time is taken to be on the current branch.
const FRESH_FOR: Millis = 60_000;
const MAX_WAITING_WRITES: usize = 100_000;

/// A write, with the time at which it was read from its log.
pub(crate) struct SeenWrite {
    pub(super) write: Write,
    read_at: Time,
}

impl SeenWrite {
    /// A write that is dated well into the future loses its date, since its agent's clock must be wrong.
    pub(crate) fn new(mut write: Write, now: Time) -> Self {
        if write.at.is_some_and(|at| at - now > FRESH_FOR) {
            write.at = None;
        }
        Self { write, read_at: now }
    }
}

/// The worktree that holds a written file, and the branch that it was on at the time.
pub(super) struct Placement {
    pub worktree: Option<Worktree>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Workspaces {
    /// For each directory, when it was looked up and the root of its worktree, if it is in one.
    directories: BTreeMap<Location, (Time, Option<Location>)>,
    /// For each root, when it was looked up and what was found.
    worktrees: BTreeMap<Location, (Time, Worktree)>,
    /// For each directory that is being looked up, the writes that wait for it and when each was read.
    waiting: BTreeMap<Location, Vec<(Time, Write)>>,
    /// How many writes `waiting` holds in all.
    waiting_writes: usize,
    /// When stale answers were last removed.
    swept: Time,
}

pub(super) fn directory_of(file: &Location) -> Location {
    match file.path().parent() {
        Some(directory) => directory.as_str().into(),
        None => file.clone(),
    }
}

fn is_fresh(answered_at: Time, now: Time) -> bool {
    now - answered_at < FRESH_FOR
}

impl Workspaces {
    /// Finds where a write was made. The error is a directory that must be looked up first.
    pub(super) fn place(&self, seen: &SeenWrite, now: Time) -> Result<Placement, Location> {
        let write = &seen.write;
        let worktree = self.worktree_of(directory_of(&write.path), now)?;

        // A log names the branch of its working directory, which may be in another worktree than the file.
        if let (Some(logged_branch), Some(cwd)) = (&write.branch, &write.cwd) {
            let cwd_worktree = self.worktree_of(cwd.clone(), now)?;
            if cwd_worktree.map(|found| &found.root) == worktree.map(|found| &found.root) {
                return Ok(Placement { worktree: worktree.cloned(), branch: Some(logged_branch.clone()) });
            }
        }

        let is_recent = write.at.is_none_or(|at| seen.read_at - at <= FRESH_FOR);
        let branch = match worktree {
            Some(worktree) if is_recent => worktree.branch.clone(),
            _ => None,
        };
        Ok(Placement { worktree: worktree.cloned(), branch })
    }

    /// `Ok(None)` for a directory outside git. The error gives the directory back if no fresh answer is known.
    fn worktree_of(&self, directory: Location, now: Time) -> Result<Option<&Worktree>, Location> {
        let root = match self.directories.get(&directory) {
            Some((answered_at, root)) if is_fresh(*answered_at, now) => root,
            _ => return Err(directory),
        };
        let Some(root) = root else { return Ok(None) };
        match self.worktrees.get(root) {
            Some((answered_at, worktree)) if is_fresh(*answered_at, now) => Ok(Some(worktree)),
            _ => Err(directory),
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.waiting_writes >= MAX_WAITING_WRITES
    }

    /// Holds a write until `directory` is answered. Returns true if no other write was waiting for that directory.
    pub(super) fn wait_for(&mut self, directory: &Location, seen: SeenWrite) -> bool {
        debug_assert!(!self.is_full(), "a write is held only while there is room for it");
        self.waiting_writes += 1;
        let waiting = self.waiting.entry(directory.clone()).or_default();
        waiting.push((seen.read_at, seen.write));
        waiting.len() == 1
    }

    pub(super) fn unanswered(&self) -> BTreeSet<Location> {
        self.waiting.keys().cloned().collect()
    }

    /// Stores the answer for a directory, and releases the writes that waited for it.
    pub(super) fn answer(&mut self, directory: Location, worktree: Option<Worktree>, now: Time) -> Vec<SeenWrite> {
        if now - self.swept >= FRESH_FOR {
            self.directories.retain(|_, (answered_at, _)| is_fresh(*answered_at, now));
            self.worktrees.retain(|_, (answered_at, _)| is_fresh(*answered_at, now));
            self.swept = now;
        }

        let released = self.waiting.remove(&directory).unwrap_or_default();
        self.waiting_writes = self.waiting_writes.saturating_sub(released.len());

        let root = worktree.as_ref().map(|worktree| worktree.root.clone());
        self.directories.insert(directory, (now, root));
        if let Some(worktree) = worktree {
            self.worktrees.insert(worktree.root.clone(), (now, worktree));
        }
        released.into_iter().map(|(read_at, write)| SeenWrite { write, read_at }).collect()
    }
}
