//! A filing is something that must outlive the journal, and so is stored elsewhere: in the history, or with the links.

use serde::{Deserialize, Serialize};

use super::Time;
use super::ledger::SessionSpan;
use super::links::Match;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filing {
    #[serde(rename = "stint")]
    Span(SessionSpan),
    Match(Match),
    Loss(Loss),
}

/// A limit that was passed, and that left history or links incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    #[serde(rename = "stints_unfiled")]
    SpansUnfiled,
    MatchesUnfiled,
    WritesUnplaced,
    IndexFull,
}

impl Loss {
    pub fn reason(self) -> &'static str {
        match self {
            Self::SpansUnfiled => "history could not be saved for so long that some of it was dropped",
            Self::MatchesUnfiled => "too many links waited to be saved, and some were dropped",
            Self::WritesUnplaced => "too many file writes waited for their workspace, and some were skipped",
            Self::IndexFull => "the index of file writes was full, so some writes were not paired",
        }
    }
}

/// A filing's time and number, by which a store takes it only once. Stamps only grow, even if the journal is lost.
pub type Stamp = (Time, u64);
