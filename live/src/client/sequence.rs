//! Joining the journal's decisions and the daemon's new ones into one sequence, with every gap reported.

use std::collections::BTreeSet;
use std::io;

use paneward_engine::Decision;
use paneward_replay::journal;

use crate::{Error, StateDir};

/// What a reader of decisions is given.
pub enum Item {
    Decision(Decision),
    /// The decisions with `n` in `first..=last` were deleted by retention, damaged, or never written.
    Gap {
        first: u64,
        last: u64,
    },
    /// Damage that was found in the journal.
    Fault(String),
}

/// Passes each decision on once and in order, wherever it comes from.
pub struct DecisionSequence<Deliver> {
    deliver: Deliver,
    last: u64,
    /// The faults that the latest reading of the journal found, so that the next does not report them again.
    reported_faults: BTreeSet<String>,
}

impl<Deliver: FnMut(Item) -> io::Result<()>> DecisionSequence<Deliver> {
    /// The sequence starts with the decision after the one whose `n` is `since`.
    pub fn new(since: u64, deliver: Deliver) -> Self {
        Self { deliver, last: since, reported_faults: BTreeSet::new() }
    }

    /// The highest `n` that was delivered or reported missing.
    pub fn last(&self) -> u64 {
        self.last
    }

    /// Delivers a decision unless it was delivered before, after any gap that comes before it.
    pub fn push(&mut self, decision: Decision) -> io::Result<()> {
        if decision.n <= self.last {
            return Ok(());
        }
        self.report_gap_up_to(decision.n - 1)?;
        self.last = decision.n;
        (self.deliver)(Item::Decision(decision))
    }

    /// Delivers what the journal holds. `latest` is the daemon's latest `n`, asked for before this call, and shows
    /// whether decisions are missing at the journal's end.
    pub fn read_journal(&mut self, state: &StateDir, latest: Option<u64>) -> Result<(), Error> {
        let print_error = paneward_replay::Error::Print;
        let faults = journal::decisions(&state.journal(), &mut |decision| self.push(decision).map_err(print_error))?;
        for fault in &faults {
            if !self.reported_faults.contains(fault) {
                (self.deliver)(Item::Fault(fault.clone())).map_err(print_error)?;
            }
        }
        self.reported_faults = faults.into_iter().collect();
        if let Some(latest) = latest {
            self.report_gap_up_to(latest).map_err(print_error)?;
        }
        Ok(())
    }

    fn report_gap_up_to(&mut self, last: u64) -> io::Result<()> {
        if last <= self.last {
            return Ok(());
        }
        let first = self.last + 1;
        self.last = last;
        (self.deliver)(Item::Gap { first, last })
    }
}
