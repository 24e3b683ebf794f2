//! Conversations that a pane surely held and has left. Until one is written again, it is no other pane's rival.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::identity::{Binding, EARLY};
use crate::{Evidence, SessionId, Sighting, Time};

/// Past this the oldest is forgotten, and may then put a pane in doubt.
const MAX_RELEASED: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Release {
    session: SessionId,
    evidence: Evidence,
    at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Released(VecDeque<Release>);

impl Released {
    pub(crate) fn add(&mut self, binding: &Binding, at: Time) {
        if binding.is_guess() || binding.fits_badly {
            return;
        }
        if self.0.len() >= MAX_RELEASED {
            self.0.pop_front();
        }
        self.0.push_back(Release { session: binding.session.clone(), evidence: binding.evidence, at });
    }

    /// All that it holds was written by a pane with at least that evidence for it.
    pub(crate) fn explains(&self, conversation: &Sighting, enough: Evidence) -> bool {
        self.0.iter().any(|release| {
            release.session == conversation.session
                && release.evidence >= enough
                && conversation.modified <= release.at + EARLY
        })
    }
}
