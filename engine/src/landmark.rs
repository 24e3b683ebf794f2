//! The last turn that was read of a log. When the log is read anew, that turn must still be in it.
//!
//! A count does not show a cut once somebody has written as many new messages.

use serde::{Deserialize, Serialize};

use crate::formats::turns::Edge;
use crate::log::{Log, SeenTurn};
use crate::{Digest, Outcome, Submit};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Landmark {
    prompt: Option<Digest>,
    is_completed: bool,
    /// How many turns came before it, if the log was read from its start.
    position: Option<usize>,
}

impl Landmark {
    /// `is_end_record`: an end without a record of its own may look different when the log is read again.
    pub(crate) fn follow(last_turn: &mut Option<Self>, edge: &Edge, is_first: bool, is_end_record: bool) {
        match edge {
            Edge::Began(prompt) => {
                let position =
                    if is_first { Some(0) } else { last_turn.as_ref().and_then(|turn| Some(turn.position? + 1)) };
                *last_turn = Some(Self { prompt: prompt.digest.clone(), is_completed: false, position });
            }
            Edge::Said(prompt) => {
                if let Some(turn) = last_turn {
                    turn.prompt.clone_from(&prompt.digest);
                }
            }
            Edge::Ended(outcome) => {
                if let Some(turn) = last_turn {
                    turn.is_completed = is_end_record && *outcome == Outcome::Completed;
                }
            }
        }
    }

    /// It is the log's first turn, and no record has its prompt.
    pub(crate) fn is_bare_first(&self) -> bool {
        self.position == Some(0) && self.prompt.is_none()
    }

    pub(crate) fn has_prompt(&self, submit: &Submit) -> bool {
        self.prompt.is_some() && self.prompt == submit.digest
    }

    /// A rewind only takes turns off a log's end, so a turn in this one's place or after it shows more than a rewind.
    pub(crate) fn is_displaced_in(&self, log: &Log) -> bool {
        let last_position = log.last_turn.as_ref().and_then(|turn| turn.position);
        self.position.is_some() && last_position >= self.position
    }

    fn matches(&self, turn: &SeenTurn) -> bool {
        (self.prompt.is_none() || self.prompt == turn.prompt.digest)
            && (!self.is_completed || turn.outcome == Some(Outcome::Completed))
    }
}

impl Log {
    /// Call it before any turn is taken. `None` if the turns at hand do not reach back far enough to tell.
    pub(crate) fn has_landmark(&self, landmark: &Landmark) -> Option<bool> {
        let has_tail = self.unclaimed.first().map_or(!self.has_turns, |turn| turn.backlog);
        // The same text may have been typed again, so the turn must not be later than it was. A repair may drop others.
        let is_whole = self
            .last_turn
            .as_ref()
            .is_some_and(|turn| turn.position.map(|last| last + 1) == Some(self.unclaimed.len()));
        let reach = landmark.position.filter(|_| is_whole).map_or(usize::MAX, |position| position + 1);
        has_tail.then(|| self.unclaimed.iter().take(reach).any(|turn| landmark.matches(turn)))
    }
}
