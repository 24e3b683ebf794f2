//! The turns that have ended in a pane, over all of its runs.

use std::collections::VecDeque;

use crate::model::{Ended, EndedTurn, Outcome, SessionId, Time, TurnPosition};

/// The replies of this many of a pane's latest turns can be found.
const MAX_RECENT_TURNS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct EndedTurns {
    pub(super) count: u64,
    pub(super) latest: Option<Ended>,
    /// Oldest first.
    pub(super) recent: VecDeque<EndedTurn>,
    /// Where the turn is that will end next.
    pub(super) next_position: Option<TurnPosition>,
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

    pub(crate) fn find(&self, seq: u64) -> Option<&EndedTurn> {
        self.recent.iter().find(|turn| turn.seq == seq)
    }

    /// A turn has begun, at this position.
    pub(crate) fn note_start(&mut self, position: Option<TurnPosition>) {
        self.next_position = position;
    }

    /// `n` is that of the decision which announced the end, and `session` is the one that the turn ended in.
    pub(crate) fn add(&mut self, n: u64, at: Time, outcome: Outcome, session: Option<&SessionId>) {
        let end = Ended { n, at, outcome };
        self.count = self.next_seq();
        self.latest = Some(end);

        // A turn that went on under another id has only its first messages where it began.
        let position = self.next_position.take().filter(|position| Some(&position.session) == session);
        if self.recent.len() >= MAX_RECENT_TURNS {
            self.recent.pop_front();
        }
        self.recent.push_back(EndedTurn { seq: self.count, end, position });
    }

    pub(crate) fn raise_count(&mut self, seq: u64) {
        self.count = self.count.max(seq);
    }
}
