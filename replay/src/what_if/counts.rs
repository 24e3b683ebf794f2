//! Counts sessions' messages, as far as the recording shows them.

use paneward_engine::{Input, Proof, SessionId};

use super::run::Run;
use super::topics::Topic;
use crate::text::short;

impl Run<'_> {
    /// Counts at a time when the recording did not. A count holds from one change of the log to the next.
    pub(super) fn count_now(&mut self, session: SessionId, proofs: &[Proof]) -> Input {
        let next = self.progress.next;
        let log = self.recording.log(&session);
        let (past_changes, future_changes) = log.split_at(log.partition_point(|event| event.index < next));
        let last_change = past_changes.last().map_or(0, |event| event.index);
        let next_change = future_changes.first().map_or(usize::MAX, |event| event.index);

        let counts = self.recording.answers_on(&Topic::Count(session.clone()));
        let (past, future) = counts.split_at(counts.partition_point(|index| *index < next));
        let since_change = past.last().filter(|index| **index > last_change);
        let before_next_change = future.first().filter(|index| **index < next_change);
        match since_change.or(before_next_change).or(past.last()).or(future.first()) {
            Some(index) => self.count_against(*index, proofs),
            None => {
                self.unknown.insert(format!("how many messages {} had", short(&session)));
                Input::Counted { session, messages: None }
            }
        }
    }

    /// The recorded count with this index, checked against proofs that it may not have been checked against then.
    pub(super) fn count_against(&mut self, index: usize, proofs: &[Proof]) -> Input {
        let mut input = self.recording.input(index).clone();
        let Input::Examined { session, check, .. } = &mut input else { return input };
        for proof in proofs {
            if check.has(proof).is_some() || self.changes.is_empty() {
                continue;
            }
            if self.has_lost_nothing_since(proof, session, index) {
                check.includes.push(proof.digest.clone());
            } else {
                self.unknown.insert(format!("whether {} still began with the messages that it had", short(session)));
            }
        }
        input
    }

    /// Whether a count before the one at `index` has given this proof, and none since has found a loss.
    fn has_lost_nothing_since(&self, proof: &Proof, session: &SessionId, index: usize) -> bool {
        let counts = self.recording.answers_on(&Topic::Count(session.clone()));
        for earlier in counts.iter().rev().filter(|earlier| **earlier <= index) {
            match self.recording.input(*earlier) {
                Input::Examined { check, .. } if check.proof == *proof => return true,
                Input::Examined { check, .. } if !check.lacks.is_empty() => return false,
                _ => {}
            }
        }
        false
    }
}
