//! The words in which a restore is judged. Their JSON form is public.

use serde::{Deserialize, Serialize};

use super::Doubt;

/// Whether a pane came back as it was. The first of these that applies is the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    #[serde(rename = "MISSING")]
    Missing,
    #[serde(rename = "NO CAPTURED IDENTITY")]
    NoCapturedIdentity,
    #[serde(rename = "FRESH")]
    Fresh,
    #[serde(rename = "RE-POINTED")]
    RePointed,
    #[serde(rename = "NOT RESPAWNED")]
    NotRespawned,
    #[serde(rename = "HISTORY LOST")]
    HistoryLost,
    #[serde(rename = "UNPROVEN")]
    Unproven,
    #[serde(rename = "OK")]
    Ok,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "MISSING",
            Self::NoCapturedIdentity => "NO CAPTURED IDENTITY",
            Self::Fresh => "FRESH",
            Self::RePointed => "RE-POINTED",
            Self::NotRespawned => "NOT RESPAWNED",
            Self::HistoryLost => "HISTORY LOST",
            Self::Unproven => "UNPROVEN",
            Self::Ok => "OK",
        }
    }
}

/// Why a running pane would not be `OK` after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    NoIdentity,
    NothingResumable,
    NoLaunchRecord,
    HistoryLost,
    /// The pane would be resumed, with the verdict `UNPROVEN`.
    #[serde(untagged)]
    Unproven(Doubt),
}
