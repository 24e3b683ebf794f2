//! A pair of sessions with matching writes, and how the matches of one pair add up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Location, Time};

/// Matching writes of two sessions.
///
/// Merging takes the sum, the least or the greatest of each field, so the order in which logs are read has no influence.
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

impl Match {
    fn merge(&mut self, other: Self) {
        let count = self.count.saturating_add(other.count);
        let last = self.last.max(other.last);
        if (other.first, &other.path) < (self.first, &self.path) {
            *self = other;
        }
        self.count = count;
        self.last = last;
    }
}

/// Collects matches, and keeps one for each pair of sessions.
#[derive(Default)]
pub(crate) struct Matches(BTreeMap<[String; 2], Match>);

impl Matches {
    pub(super) fn add(&mut self, found: Match) {
        if let Some(earlier) = self.0.get_mut(&found.sessions) {
            earlier.merge(found);
        } else {
            self.0.insert(found.sessions.clone(), found);
        }
    }

    /// The merged matches, ordered by their sessions.
    pub(crate) fn into_pairs(self) -> impl Iterator<Item = Match> {
        self.0.into_values()
    }
}
