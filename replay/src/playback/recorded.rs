//! The decisions on record that a replay has yet to make.
//!
//! A corpus does not say which event led to a decision, so the two sides are lined up by time. One difference
//! therefore does not make every later decision differ.

use std::collections::VecDeque;

use paneward_engine::{Decision, Time};

use crate::Error;
use crate::corpus::Decisions;

#[derive(Default)]
pub(super) struct Recorded {
    /// Those whose time has come.
    due: VecDeque<Decision>,
    /// The first line of a corpus's decisions that is not due yet, and the lines after it.
    next: Option<Decision>,
    rest: Option<Decisions>,
}

impl Recorded {
    pub(super) fn of_corpus(lines: Decisions) -> Result<Self, Error> {
        let mut recorded = Self { rest: Some(lines), ..Self::default() };
        recorded.advance()?;
        Ok(recorded)
    }

    /// Returns the line that was next.
    fn advance(&mut self) -> Result<Option<Decision>, Error> {
        let following = self.rest.as_mut().and_then(Iterator::next).transpose()?;
        Ok(std::mem::replace(&mut self.next, following))
    }

    /// Adds the decisions that the journal has for the present step.
    pub(super) fn add_due(&mut self, decisions: Vec<Decision>) {
        self.due.extend(decisions);
    }

    /// Takes the next decision if it is exactly this one, as it is in nearly every replay.
    pub(super) fn take_exactly(&mut self, decision: &Decision) -> Result<bool, Error> {
        if !self.due.is_empty() {
            return Ok(self.due.pop_front_if(|first| first == decision).is_some());
        }
        let is_next = self.next.as_ref() == Some(decision);
        if is_next {
            self.advance()?;
        }
        Ok(is_next)
    }

    /// Takes a decision that differs from this one at most in its `n`.
    pub(super) fn take_like(&mut self, decision: &Decision) -> Result<Option<Decision>, Error> {
        while self.next.as_ref().is_some_and(|next| next.at <= decision.at) {
            let line = self.advance()?;
            self.due.extend(line);
        }
        let is_like = |due: &Decision| due.at == decision.at && due.pane == decision.pane && due.kind == decision.kind;
        Ok(self.due.iter().position(is_like).and_then(|index| self.due.remove(index)))
    }

    pub(super) fn first_due(&self) -> Option<&Decision> {
        self.due.front()
    }

    pub(super) fn take_due(&mut self) -> Option<Decision> {
        self.due.pop_front()
    }

    /// Takes a decision that can no longer be made, now that time moves on from `earlier` to `now`.
    pub(super) fn take_passed(&mut self, earlier: Time, now: Time) -> Result<Option<Decision>, Error> {
        if let Some(passed) = self.due.pop_front_if(|first| first.at < now) {
            return Ok(Some(passed));
        }
        // A line from before `earlier` belongs to a later stretch, whose clock was set back.
        if self.next.as_ref().is_some_and(|next| (earlier..now).contains(&next.at)) { self.advance() } else { Ok(None) }
    }

    /// Takes any decision that is left.
    pub(super) fn take_next(&mut self) -> Result<Option<Decision>, Error> {
        match self.due.pop_front() {
            Some(first) => Ok(Some(first)),
            None => self.advance(),
        }
    }
}
