//! The filings that the driver has not yet acknowledged. A new driver is asked for each of them again.

use std::collections::VecDeque;

use crate::model::Time;
use crate::model::filing::{Filing, Loss, Stamp};

// A driver waits for its filings before it reads more writes, so these limits are reached only while a store cannot be
// written.

/// A match is dropped if this many filings of any kind are waiting.
const MAX_FILINGS_BEFORE_MATCH: usize = 50_000;
/// A span is dropped only if this many other spans are waiting, because history matters more than links.
const MAX_WAITING_SPANS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Outbox {
    /// Oldest first.
    pub(super) waiting: VecDeque<(Stamp, Filing)>,
    /// The number in the latest stamp.
    pub(super) last_number: u64,
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn waiting(&self) -> impl Iterator<Item = &(Stamp, Filing)> {
        self.waiting.iter()
    }

    pub(crate) fn contains(&self, filing: &Filing) -> bool {
        self.waiting.iter().rev().any(|(_stamp, waiting)| waiting == filing)
    }

    /// The error is the loss to report if there is no room for this filing.
    pub(crate) fn check_room_for(&self, filing: &Filing) -> Result<(), Loss> {
        match filing {
            Filing::Match(_) if self.waiting.len() >= MAX_FILINGS_BEFORE_MATCH => Err(Loss::MatchesUnfiled),
            Filing::Span(_) if self.is_full_of_spans() => Err(Loss::SpansUnfiled),
            Filing::Match(_) | Filing::Span(_) | Filing::Loss(_) => Ok(()),
        }
    }

    fn is_full_of_spans(&self) -> bool {
        if self.waiting.len() < MAX_WAITING_SPANS {
            return false;
        }
        let spans = self.waiting.iter().filter(|(_stamp, filing)| matches!(filing, Filing::Span(_)));
        spans.count() >= MAX_WAITING_SPANS
    }

    pub(crate) fn push(&mut self, filing: Filing, now: Time) -> Stamp {
        self.last_number += 1;
        let stamp = (now, self.last_number);
        self.waiting.push_back((stamp, filing));
        stamp
    }

    /// Drops every filing whose number is at most `up_to`.
    pub(crate) fn acknowledge(&mut self, up_to: u64) {
        while let Some(((_time, number), _filing)) = self.waiting.front()
            && *number <= up_to
        {
            self.waiting.pop_front();
        }
    }
}
