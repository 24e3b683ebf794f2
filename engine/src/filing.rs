//! What outlives the journal is filed elsewhere. A filing is asked for until it is acknowledged, and its stamp
//! lets the store take it once.

use serde::{Deserialize, Serialize};

use crate::ledger::Stint;
use crate::links::Match;
use crate::reducer::Step;
use crate::{Request, Time, What};

/// While the store cannot be written, later filings are dropped.
const MAX_UNFILED: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filing {
    Stint(Stint),
    Match(Match),
}

/// Only ever grows, also if the journal is lost.
pub type Stamp = (Time, u64);

impl Step<'_> {
    pub(crate) fn file(&mut self, filing: Filing) {
        if self.engine.unfiled.len() >= MAX_UNFILED {
            return self.warn_once("history and links are not being saved, and some are dropped");
        }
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
