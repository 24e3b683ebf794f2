//! The signal is the ability to follow a run's turns in its log. This records when and why it was lost.

use crate::model::Outcome;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Signal {
    pub(super) lost_reason: Option<String>,
    pub(super) was_lost_in_turn: bool,
    pub(super) misses_ends: bool,
    pub(super) may_have_lost_turn: bool,
    pub(super) has_unlogged_work: bool,
}

impl Signal {
    /// Why turns cannot be followed at present.
    pub(crate) fn lost_reason(&self) -> Option<&String> {
        self.lost_reason.as_ref()
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.lost_reason.is_some()
    }

    /// Returns false if the signal was lost already. The first reason stays.
    pub(crate) fn lose(&mut self, reason: &str) -> bool {
        if self.is_lost() {
            return false;
        }
        self.lost_reason = Some(reason.to_owned());
        true
    }

    /// Returns true if the signal had been lost.
    pub(crate) fn regain(&mut self) -> bool {
        self.has_unlogged_work = false;
        self.lost_reason.take().is_some()
    }

    /// Whether a turn was open when the bound log was lost.
    pub(crate) fn was_lost_in_turn(&self) -> bool {
        self.was_lost_in_turn
    }

    /// Whether a log that may be this run's has been lost since a turn last ended.
    pub(crate) fn may_have_lost_turn(&self) -> bool {
        self.may_have_lost_turn
    }

    pub(crate) fn note_lost_bound_log(&mut self, is_in_turn: bool) {
        self.may_have_lost_turn = true;
        // A log that is lost again before the signal is back is still the same loss.
        self.was_lost_in_turn = is_in_turn || (self.was_lost_in_turn && self.is_lost());
    }

    pub(crate) fn note_lost_candidate(&mut self) {
        self.may_have_lost_turn = true;
    }

    /// Whether the agent has done work that its log does not show in a form that can be read.
    pub(crate) fn has_unlogged_work(&self) -> bool {
        self.has_unlogged_work
    }

    pub(crate) fn note_unlogged_work(&mut self) {
        self.has_unlogged_work = true;
    }

    /// Whether the signal was lost because the log lacks end records. A new turn does not restore it; a logged end
    /// does.
    pub(crate) fn misses_ends(&self) -> bool {
        self.misses_ends
    }

    pub(crate) fn note_missing_end(&mut self) {
        self.misses_ends = true;
        self.has_unlogged_work = true;
    }

    /// Returns true if this end shows that the log has end records again.
    pub(crate) fn note_turn_end(&mut self, outcome: Outcome) -> bool {
        self.may_have_lost_turn = false;
        // An end that no record shows is also called an interruption.
        outcome != Outcome::Interrupted && std::mem::take(&mut self.misses_ends)
    }
}
