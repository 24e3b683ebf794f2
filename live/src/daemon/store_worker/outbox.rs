//! Filings on their way to history, to the store of pairs, and to the record of losses.

use paneward_engine::filing::{Filing, Stamp};
use paneward_engine::ledger::SessionSpan;
use paneward_engine::links::Match;
use paneward_support::text::count;

use crate::ledger::history;
use crate::ledger::losses::{self, Loss, Subject};
use crate::links::Store;
use crate::{Error, StateDir};

/// Each kind waits apart, so a store that fails holds up no other. The engine bounds how many there are.
#[derive(Default)]
pub(super) struct Outbox {
    spans: Vec<(Stamp, SessionSpan)>,
    matches: Vec<(Stamp, Match)>,
    losses: Vec<Loss>,
    /// The number of the latest filing, until the engine has been told that it is stored.
    unacknowledged: Option<u64>,
}

impl Outbox {
    pub(super) fn push(&mut self, stamp: Stamp, filing: Filing) {
        match filing {
            Filing::Span(span) => self.spans.push((stamp, span)),
            Filing::Match(found) => self.matches.push((stamp, found)),
            Filing::Loss(loss) => self.push_loss(Loss::of_filing(loss, stamp.0)),
        }
        self.unacknowledged = Some(stamp.1);
    }

    pub(super) fn push_loss(&mut self, loss: Loss) {
        losses::add(&mut self.losses, loss);
    }

    pub(super) fn has_matches(&self) -> bool {
        !self.matches.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.matches.is_empty() && self.losses.is_empty()
    }

    /// The number to acknowledge, once all up to it is stored.
    pub(super) fn take_acknowledgement(&mut self) -> Option<u64> {
        if self.is_empty() { self.unacknowledged.take() } else { None }
    }

    pub(super) fn store_spans(&mut self, state: &StateDir) -> Result<(), Error> {
        if !self.spans.is_empty() {
            history::append(state, self.spans.clone())?;
            self.spans.clear();
        }
        Ok(())
    }

    pub(super) fn store_matches(&mut self, state: &StateDir) -> Result<(), Error> {
        let evicted = Store::open(state)?.add(&self.matches)?;
        self.matches.clear();
        if evicted > 0 {
            let reason =
                format!("the store of pairs is full, and dropped its oldest {}", count(evicted as u64, "pair"));
            self.push_loss(Loss::new(Subject::Links, reason));
        }
        Ok(())
    }

    pub(super) fn store_losses(&mut self, state: &StateDir) -> Result<(), Error> {
        losses::record(state, &self.losses)?;
        self.losses.clear();
        Ok(())
    }
}
