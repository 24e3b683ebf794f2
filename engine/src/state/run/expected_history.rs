//! The messages that a run's session must still begin with, as a proof.

use serde::{Deserialize, Serialize};

use crate::model::{Proof, ProofCheck};

/// The latest check, with the expected proof in place of the session's own. The two differ only after a loss.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(transparent)]
pub(crate) struct ExpectedHistory(Option<Box<ProofCheck>>);

impl ExpectedHistory {
    pub(crate) fn proof(&self) -> Option<&Proof> {
        Some(&self.0.as_ref()?.proof)
    }

    pub(crate) fn latest_check(&self) -> Option<&ProofCheck> {
        self.0.as_deref()
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.0.is_none()
    }

    /// False if a count has a check that says nothing of the expected proof, though it could have.
    pub(crate) fn is_compared_by(&self, check: Option<&ProofCheck>) -> bool {
        match (self.proof(), check) {
            (Some(expected), Some(check)) => {
                expected.key != check.proof.key || check.has(expected).is_some() || self.is_outdated_by(check)
            }
            _ => true,
        }
    }

    /// Whether the agent has deleted some of the expected messages on record, and nothing could vouch for the others.
    pub(super) fn is_outdated_by(&self, check: &ProofCheck) -> bool {
        self.proof().is_some_and(|expected| check.awaits_witness(expected))
    }

    /// Whether the session no longer begins with the messages that it had.
    pub(crate) fn is_broken(&self) -> bool {
        self.0.as_ref().is_some_and(|check| check.has(&check.proof) == Some(false))
    }

    /// Expects more only if the session still has what was expected, so that a loss shows until it is put back.
    ///
    /// `starts_anew` says that the expected proof no longer applies, as when the user has cleared the history in place.
    pub(super) fn take_check(&mut self, mut check: ProofCheck, starts_anew: bool) {
        // Under a new key nothing can be compared. The loss of the old one is a doubt of its own.
        if let Some(expected) = self.proof()
            && expected.key == check.proof.key
            && check.has(expected) != Some(true)
            && !starts_anew
        {
            if self.is_broken() && self.is_outdated_by(&check) {
                check.lacks.push(expected.digest.clone());
            }
            check.proof = expected.clone();
        }
        self.0 = Some(Box::new(check));
    }
}
