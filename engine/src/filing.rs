//! What outlives the journal is filed elsewhere. A filing is asked for until it is acknowledged, and its stamp
//! lets the store take it once.

use serde::{Deserialize, Serialize};

use crate::ledger::Stint;
use crate::links::Match;
use crate::reducer::Step;
use crate::{Request, Time, What};

/// A driver waits for its filings before it reads more writes, so these are reached only while a store cannot be
/// written. Matches yield to everything that is queued, and stints only to other stints.
const MAX_UNFILED_MATCHES: usize = 50_000;
const MAX_UNFILED_STINTS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filing {
    Stint(Stint),
    Match(Match),
    Loss(Loss),
}

/// A limit that was passed, and that left history or links incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    StintsUnfiled,
    MatchesUnfiled,
    WritesUnplaced,
    IndexFull,
}

impl Loss {
    pub fn reason(self) -> &'static str {
        match self {
            Self::StintsUnfiled => "history could not be saved for so long that some of it was dropped",
            Self::MatchesUnfiled => "too many links waited to be saved, and some were dropped",
            Self::WritesUnplaced => "too many file writes waited for their workspace, and some were skipped",
            Self::IndexFull => "the index of file writes was full, so some writes were not paired",
        }
    }
}

/// Only ever grows, also if the journal is lost.
pub type Stamp = (Time, u64);

impl Step<'_> {
    pub(crate) fn file(&mut self, filing: Filing) {
        let unfiled = &self.engine.unfiled;
        let stints = unfiled.iter().filter(|(_, filing)| matches!(filing, Filing::Stint(_)));
        match filing {
            Filing::Match(_) if unfiled.len() >= MAX_UNFILED_MATCHES => self.file_loss(Loss::MatchesUnfiled),
            Filing::Stint(_) if unfiled.len() >= MAX_UNFILED_STINTS && stints.count() >= MAX_UNFILED_STINTS => {
                self.file_loss(Loss::StintsUnfiled)
            }
            filing => self.enqueue(filing),
        }
    }

    /// A loss is filed too, so that whoever reads history or links later is told. Each kind is queued at most once.
    pub(crate) fn file_loss(&mut self, loss: Loss) {
        self.warn_once(loss.reason());
        let filing = Filing::Loss(loss);
        if !self.engine.unfiled.iter().rev().any(|(_, queued)| *queued == filing) {
            self.enqueue(filing);
        }
    }

    fn enqueue(&mut self, filing: Filing) {
        self.engine.filings += 1;
        let stamp = (self.now, self.engine.filings);
        self.request(Request::File(stamp, Box::new(filing.clone())));
        self.engine.unfiled.push_back((stamp, filing));
    }

    pub(crate) fn filed(&mut self, up_to: u64) {
        while self.engine.unfiled.pop_front_if(|((_, number), _)| *number <= up_to).is_some() {}
    }

    /// Once for each start of the daemon.
    pub(crate) fn warn_once(&mut self, reason: &str) {
        if !self.engine.warned.iter().any(|earlier| earlier == reason) {
            self.engine.warned.push(reason.into());
            self.announce(None, What::Warning { reason: reason.into() });
        }
    }
}
