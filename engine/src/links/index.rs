//! Keeps the recent writes to each file, and matches each new write against those of other agents.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::links::{Match, Worktree};
use crate::model::{Location, Millis, SessionId, Time, Write};

/// Two writes this close together match.
pub const WINDOW: Millis = 30 * 60_000;
/// An older write is not read. Logs are read in any order, so the index keeps writes for this long too.
pub const HORIZON: Millis = 48 * 3_600_000;

const MAX_WRITES: usize = 100_000;
/// How often writes past the horizon are evicted.
const SWEEP_EVERY: Millis = 3_600_000;

/// What the index keeps of one write. It is stored as an array of three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(from = "(Millis, u32, u64)", into = "(Millis, u32, u64)")]
struct IndexedWrite {
    at: Time,
    mark: u32,
    position: u64,
}

impl IndexedWrite {
    fn is_same_as(&self, write: &Write) -> bool {
        self.mark == write.mark && (self.position == write.position || write.is_reread)
    }
}

impl From<(Millis, u32, u64)> for IndexedWrite {
    fn from((at, mark, position): (Millis, u32, u64)) -> Self {
        Self { at: Time(at), mark, position }
    }
}

impl From<IndexedWrite> for (Millis, u32, u64) {
    fn from(write: IndexedWrite) -> Self {
        (write.at.0, write.mark, write.position)
    }
}

/// One session's writes to one copy of a file, on one branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct WriteSeries {
    agent: String,
    session: String,
    /// For a sub-agent, the session that it works for.
    parent: Option<String>,
    path: Location,
    branch: Option<String>,
    /// In order of time.
    writes: Vec<IndexedWrite>,
}

impl WriteSeries {
    /// The series that a write belongs to, with no writes in it.
    pub(super) fn of(write: &Write, branch: Option<String>) -> Self {
        let Write { agent, session, parent, path, .. } = write.clone();
        Self { agent, session, parent, path, branch, writes: Vec::new() }
    }

    pub(super) fn path(&self) -> &Location {
        &self.path
    }

    /// The session that a pane would hold: a sub-agent's parent, or else the writer itself.
    pub(super) fn top_level_session(&self) -> &str {
        self.parent.as_ref().unwrap_or(&self.session)
    }

    /// Whether this series has a recent last write, and `other` wrote the same copy within the window of it.
    pub(super) fn clashes_with(&self, other: &Self, now: Time) -> bool {
        let Some(latest) = self.writes.last() else { return false };
        now - latest.at <= WINDOW && self.path == other.path && !other.writes_near(latest.at).is_empty()
    }

    fn has_same_writer(&self, other: &Self) -> bool {
        self.agent == other.agent && self.session == other.session
    }

    fn is_same_series(&self, other: &Self) -> bool {
        self.has_same_writer(other) && self.path == other.path && self.branch == other.branch
    }

    /// Only different agents pair up. They must be on one branch or, if a branch is unknown, write the same copy.
    fn can_pair_with(&self, other: &Self) -> bool {
        if self.agent == other.agent || self.session == other.session {
            return false;
        }
        match (&self.branch, &other.branch) {
            (Some(own_branch), Some(other_branch)) => own_branch == other_branch,
            _ => self.path == other.path,
        }
    }

    fn writes_near(&self, at: Time) -> &[IndexedWrite] {
        let start = self.writes.partition_point(|write| write.at < at - WINDOW);
        let end = self.writes.partition_point(|write| write.at <= at + WINDOW);
        &self.writes[start..end]
    }

    /// Matches a write of this series, made at `at`, against `other`. The caller fills in the workspace.
    fn match_write(&self, at: Time, other: &Self) -> Option<Match> {
        let partners = other.writes_near(at);
        let earliest_partner = partners.first()?.at;
        let latest_partner = partners.last()?.at;
        // The earliest match takes its time and its path from the later of its two writes.
        let (first, path) = std::cmp::max((at, &self.path), (earliest_partner, &other.path));
        let ordered = if self.session < other.session { [self, other] } else { [other, self] };
        Some(Match {
            sessions: ordered.map(|series| series.session.clone()),
            agents: ordered.map(|series| series.agent.clone()),
            count: partners.len() as u64,
            first,
            last: at.max(latest_partner),
            path: path.clone(),
            workspace: Location::default(),
            branch: self.branch.clone().or_else(|| other.branch.clone()),
        })
    }

    fn add(&mut self, write: IndexedWrite) {
        let position = self.writes.partition_point(|earlier| earlier.at <= write.at);
        self.writes.insert(position, write);
    }
}

/// The key of a file in the index. It is the same for the file's copy in each worktree of a repository.
pub(super) fn file_key(path: &Location, worktree: Option<&Worktree>) -> String {
    if let Some(worktree) = worktree
        && let Ok(relative) = path.path().strip_prefix(worktree.root.path())
    {
        return format!("{}//{relative}", worktree.repository);
    }
    path.to_string()
}

pub(super) enum Insertion {
    Added {
        matches: Vec<Match>,
        /// Writes within its window have been evicted for lack of room.
        may_miss_partners: bool,
    },
    /// The write is known already, or is past the horizon.
    Ignored,
    NoRoom,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Index {
    /// By [`file_key`].
    files: BTreeMap<String, Vec<WriteSeries>>,
    /// How many writes `files` holds in all.
    writes: usize,
    /// Writes before this time have been evicted, and would be counted twice if they were added again.
    floor: Time,
}

impl Index {
    pub(super) fn series_of(&self, file: &str) -> &[WriteSeries] {
        self.files.get(file).map_or(&[], Vec::as_slice)
    }

    pub(super) fn files_shared_by(&self, session: &SessionId) -> Vec<String> {
        let mut shared = Vec::new();
        for (file, all_series) in &self.files {
            if all_series.len() > 1 && all_series.iter().any(|series| series.top_level_session() == session.as_str()) {
                shared.push(file.clone());
            }
        }
        shared
    }

    /// Adds `write` to its `series` of `file`, and matches it against the file's other series.
    pub(super) fn insert(&mut self, file: &str, series: &WriteSeries, write: &Write, now: Time) -> Insertion {
        let oldest_needed = now - HORIZON - WINDOW;
        if oldest_needed > self.floor + SWEEP_EVERY {
            self.evict_before(oldest_needed);
        }

        let at = write.at.unwrap_or(now);
        if at < now - HORIZON || self.contains(file, series, write) {
            return Insertion::Ignored;
        }
        if at < self.floor {
            return Insertion::NoRoom;
        }
        if self.is_full() {
            self.make_room(at);
        }
        if self.is_full() {
            return Insertion::NoRoom;
        }

        let all_series = self.files.entry(file.into()).or_default();
        let partners = all_series.iter().filter(|other| series.can_pair_with(other));
        let matches = partners.filter_map(|other| series.match_write(at, other)).collect();

        let own = all_series.iter().position(|known| known.is_same_series(series)).unwrap_or_else(|| {
            all_series.push(series.clone());
            all_series.len() - 1
        });
        all_series[own].add(IndexedWrite { at, mark: write.mark, position: write.position });
        self.writes += 1;

        // Eviction by age alone leaves the floor below the window of any write that is added.
        Insertion::Added { matches, may_miss_partners: at - WINDOW < self.floor }
    }

    fn is_full(&self) -> bool {
        self.writes >= MAX_WRITES
    }

    fn contains(&self, file: &str, series: &WriteSeries, write: &Write) -> bool {
        let of_same_writer = self.series_of(file).iter().filter(|known| known.has_same_writer(series));
        of_same_writer.flat_map(|known| &known.writes).any(|known| known.is_same_as(write))
    }

    /// Evicts about the oldest tenth of the writes, to make room for one that was made at `at`.
    fn make_room(&mut self, at: Time) {
        if at <= self.floor {
            return;
        }
        let all_writes = self.files.values().flatten().flat_map(|series| &series.writes);
        let mut times: Vec<Time> = all_writes.map(|write| write.at).collect();
        let tenth = times.len() / 10;
        let (_, &mut cut, _) = times.select_nth_unstable(tenth);
        // Any number of writes may be at exactly the cut, so those go only once they are out of the window.
        let cut = if at - cut > WINDOW { cut + 1 } else { cut };
        self.evict_before(cut.min(at));
    }

    fn evict_before(&mut self, floor: Time) {
        self.floor = self.floor.max(floor);
        self.files.retain(|_, all_series| {
            for series in all_series.iter_mut() {
                let evicted = series.writes.partition_point(|write| write.at < floor);
                series.writes.drain(..evicted);
                self.writes = self.writes.saturating_sub(evicted);
            }
            all_series.retain(|series| !series.writes.is_empty());
            !all_series.is_empty()
        });
    }
}
