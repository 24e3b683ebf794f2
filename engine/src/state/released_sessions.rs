//! Sessions that a pane surely held and has left. Until one is written again, it is no other pane's rival.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::run::AgentRun;
use super::tolerances::EARLY;
use crate::model::{Evidence, Proof, SessionId, SessionStat, Time};

/// Past this many the oldest is forgotten, and may then put a pane in doubt.
const MAX_RELEASED: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Release {
    session: SessionId,
    evidence: Evidence,
    at: Time,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    had_turn: bool,
    /// The messages that the session had. `None` if they were not counted, or the agent had worked on after a loss.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    proof: Option<Proof>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct ReleasedSessions(VecDeque<Release>);

impl ReleasedSessions {
    /// Remembers that the run left its session at `at`, unless its binding was in doubt.
    pub(crate) fn add(&mut self, run: &AgentRun, at: Time) {
        let Some(binding) = run.identity.binding().filter(|binding| binding.is_sure()) else { return };
        // Only a turn or the user's word accepts what the session has come to since it was last left.
        let is_accepted = binding.has_had_turn() || binding.evidence() == Evidence::Manual;
        let earlier_proof = self.proof_of(binding.session()).filter(|_| !is_accepted);
        let proof = earlier_proof.or(run.messages.proof_to_keep()).cloned();
        if self.0.len() >= MAX_RELEASED {
            self.0.pop_front();
        }
        self.0.push_back(Release {
            session: binding.session().clone(),
            evidence: binding.evidence(),
            at,
            had_turn: binding.has_had_turn(),
            proof,
        });
    }

    /// The messages that the session had when a pane last left it.
    pub(crate) fn proof_of(&self, session: &SessionId) -> Option<&Proof> {
        self.0.iter().rfind(|release| release.session == *session)?.proof.as_ref()
    }

    /// Whether a pane left the session before `time`, after a turn there.
    pub(crate) fn has_used_before(&self, session: &SessionId, time: Time) -> bool {
        self.0.iter().any(|release| release.session == *session && release.had_turn && release.at < time)
    }

    /// Whether the session's last write was made by a pane that had at least `enough` evidence for it.
    pub(crate) fn explains(&self, stat: &SessionStat, enough: Evidence) -> bool {
        self.0.iter().any(|release| {
            release.session == stat.session && release.evidence >= enough && stat.modified <= release.at + EARLY
        })
    }
}
