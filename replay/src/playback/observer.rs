//! What a replay shows to whoever follows it.

use std::rc::Rc;

use paneward_engine::{Decision, Engine, Event, Ignored, Unannounced, Why};

use crate::{Entry, Error};

/// An event, with all that came of it.
pub(crate) struct Step {
    /// `None` for an event that a what-if has made.
    pub number: Option<u64>,
    pub event: Rc<Event>,
    pub ignored: Option<Ignored>,
    pub made: Vec<Made>,
    pub unannounced: Vec<Unannounced>,
}

pub(crate) struct Made {
    /// A decision that is on record has the `n` that it has there.
    pub decision: Decision,
    pub mark: Mark,
    /// `None` for a decision of other rules that today's do not make.
    pub why: Option<Why>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    AsRecorded,
    /// It is made now, and is not on record.
    Added,
    /// It is on record under other rules, and is not compared.
    OfOtherRules,
}

pub(crate) trait Observer {
    /// `engine` is the state after the step.
    fn step(&mut self, step: &Step, engine: &Engine) -> Result<(), Error>;

    /// A decision on record whose time has passed, and that was not made now.
    fn removed(&mut self, _decision: &Decision) -> Result<(), Error> {
        Ok(())
    }

    /// Any entry but a step.
    fn entry(&mut self, _number: u64, _entry: &Entry) -> Result<(), Error> {
        Ok(())
    }
}

impl Step {
    /// Whether the step made the decision that is on record as `n`.
    pub(crate) fn made_recorded(&self, n: u64) -> bool {
        self.made.iter().any(|made| made.decision.n == n && made.mark != Mark::Added)
    }
}
