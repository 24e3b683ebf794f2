//! The turns that have ended in a pane, over all of its runs.

use crate::model::{Ended, Outcome, Time};

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct EndedTurns {
    pub(super) count: u64,
    pub(super) latest: Option<Ended>,
}

impl EndedTurns {
    /// How many turns have ended. This is the `seq` of the latest `turn.ended`.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// The `seq` that the next `turn.ended` will have.
    pub(crate) fn next_seq(&self) -> u64 {
        self.count.saturating_add(1)
    }

    pub(crate) fn latest(&self) -> Option<Ended> {
        self.latest
    }

    /// `n` is that of the decision which announced the end.
    pub(crate) fn add(&mut self, n: u64, at: Time, outcome: Outcome) {
        self.count = self.next_seq();
        self.latest = Some(Ended { n, at, outcome });
    }

    pub(crate) fn raise_count(&mut self, seq: u64) {
        self.count = self.count.max(seq);
    }
}
