//! The recent writes to each file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{HORIZON, Match, WINDOW, Worktree, Write};
use crate::{Location, Millis, Time};

const MAX_WRITES: usize = 100_000;
const SWEEP_EVERY: Millis = 3_600_000;

/// One session's writes to one copy of a file, on one branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Lane {
    agent: String,
    pub session: String,
    /// For a sub-agent, the conversation that it works for.
    pub parent: Option<String>,
    pub path: Location,
    branch: Option<String>,
    /// The time, the mark and the position of each, in the order of time.
    writes: Vec<(Millis, u32, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Index {
    pub files: BTreeMap<String, Vec<Lane>>,
    writes: usize,
    /// Earlier writes have been evicted, and would be counted twice if they were taken again.
    floor: Time,
}

pub(super) struct Insertion {
    /// `None` for a write that was not taken: it is known already, is too old, or found no room.
    pub matches: Option<Vec<Match>>,
    /// For lack of room, the write or others within its window are not in the index.
    pub may_miss_partners: bool,
}

/// The same for a file in each worktree of a repository.
pub(super) fn file_key(path: &Location, worktree: Option<&Worktree>) -> String {
    let inside = worktree.and_then(|it| Some((&it.repository, path.path().strip_prefix(it.root.path()).ok()?)));
    inside.map_or(path.to_string(), |(repository, rest)| format!("{repository}//{rest}"))
}

impl Lane {
    pub(super) fn of(write: &Write, branch: Option<String>) -> Self {
        let Write { agent, session, parent, path, .. } = write.clone();
        Self { agent, session, parent, path, branch, writes: Vec::new() }
    }

    fn is_comparable(&self, other: &Self) -> bool {
        match (&self.branch, &other.branch) {
            (Some(own), Some(other)) => own == other,
            _ => self.path == other.path,
        }
    }

    fn near(&self, at: Millis) -> &[(Millis, u32, u64)] {
        let start = self.writes.partition_point(|write| write.0 < at.saturating_sub(WINDOW));
        &self.writes[start..self.writes.partition_point(|write| write.0 <= at.saturating_add(WINDOW))]
    }

    /// Whether its latest write, if that is recent, has one of the other's within the window.
    pub(super) fn clashes(&self, other: &Self, now: Time) -> bool {
        let latest = self.writes.last().map(|write| write.0).filter(|&at| now - Time(at) <= WINDOW);
        self.path == other.path && latest.is_some_and(|at| !other.near(at).is_empty())
    }

    fn pair(&self, other: &Self, at: Time) -> Option<Match> {
        let near = other.near(at.0);
        let (first, last) = (Time(near.first()?.0), Time(near.last()?.0));
        let [a, b] = if self.session < other.session { [self, other] } else { [other, self] };
        let later = [(at, &self.path), (first, &other.path)].into_iter().max()?;
        Some(Match {
            sessions: [a.session.clone(), b.session.clone()],
            agents: [a.agent.clone(), b.agent.clone()],
            count: near.len() as u64,
            first: later.0,
            last: at.max(last),
            path: later.1.clone(),
            workspace: Location::default(),
            branch: self.branch.clone().or(other.branch.clone()),
        })
    }
}

impl Index {
    pub(super) fn insert(&mut self, file: &str, lane: &Lane, write: &Write, now: Time) -> Insertion {
        let at = write.at.unwrap_or(now);
        if now - HORIZON - WINDOW > self.floor + SWEEP_EVERY {
            self.evict_before(now - HORIZON - WINDOW);
        }
        let own_lanes = self
            .files
            .get(file)
            .into_iter()
            .flatten()
            .filter(|it| it.session == lane.session && it.agent == lane.agent);
        let is_same = |&(_, mark, position): &(Millis, u32, u64)| {
            mark == write.mark && (position == write.position || write.is_reread)
        };
        if at < now - HORIZON || own_lanes.flat_map(|it| &it.writes).any(is_same) {
            return Insertion { matches: None, may_miss_partners: false };
        }
        if at < self.floor || self.writes >= MAX_WRITES && !self.make_room(at) {
            return Insertion { matches: None, may_miss_partners: true };
        }
        let lanes = self.files.entry(file.into()).or_default();
        let others =
            lanes.iter().filter(|it| it.agent != lane.agent && it.session != lane.session && it.is_comparable(lane));
        let matches = others.filter_map(|other| lane.pair(other, at)).collect();
        let is_own = |it: &Lane| {
            (&it.agent, &it.session, &it.path, &it.branch) == (&lane.agent, &lane.session, &lane.path, &lane.branch)
        };
        let index = lanes.iter().position(is_own).unwrap_or(lanes.len());
        lanes.extend((index == lanes.len()).then(|| lane.clone()));
        let writes = &mut lanes[index].writes;
        writes.insert(writes.partition_point(|earlier| earlier.0 <= at.0), (at.0, write.mark, write.position));
        self.writes += 1;
        // Eviction by age alone leaves the floor below the window of any write that is taken.
        Insertion { matches: Some(matches), may_miss_partners: at - WINDOW < self.floor }
    }

    /// Evicts the oldest tenth, unless that would take writes that tie with the rest.
    /// Says whether there is room now.
    fn make_room(&mut self, at: Time) -> bool {
        if at <= self.floor {
            return false;
        }
        let mut times: Vec<_> =
            self.files.values().flatten().flat_map(|lane| &lane.writes).map(|write| write.0).collect();
        let tenth = times.len() / 10;
        let (_, &mut cut, _) = times.select_nth_unstable(tenth);
        // Ties go only once they are out of the window.
        let cut = if at - Time(cut) > WINDOW { Time(cut) + 1 } else { Time(cut) };
        self.evict_before(cut.min(at));
        self.writes < MAX_WRITES
    }

    fn evict_before(&mut self, floor: Time) {
        self.floor = self.floor.max(floor);
        self.files.retain(|_, lanes| {
            lanes.retain_mut(|lane| {
                self.writes -=
                    lane.writes.drain(..lane.writes.partition_point(|write| write.0 < floor.0)).len().min(self.writes);
                !lane.writes.is_empty()
            });
            !lanes.is_empty()
        });
    }
}
