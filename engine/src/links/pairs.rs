//! How the matching writes of one pair of sessions add up.

use std::collections::BTreeMap;

use crate::model::links::Match;

/// Takes the sum, the least or the greatest of each field, so the order in which logs are read has no influence.
fn merge(into: &mut Match, other: Match) {
    let count = into.count.saturating_add(other.count);
    let last = into.last.max(other.last);
    if (other.first, &other.path) < (into.first, &into.path) {
        *into = other;
    }
    into.count = count;
    into.last = last;
}

/// Collects matches, and keeps one for each pair of sessions.
#[derive(Default)]
pub(crate) struct Matches(BTreeMap<[String; 2], Match>);

impl Matches {
    pub(super) fn add(&mut self, found: Match) {
        if let Some(earlier) = self.0.get_mut(&found.sessions) {
            merge(earlier, found);
        } else {
            self.0.insert(found.sessions.clone(), found);
        }
    }

    /// The merged matches, ordered by their sessions.
    pub(crate) fn into_pairs(self) -> impl Iterator<Item = Match> {
        self.0.into_values()
    }
}
