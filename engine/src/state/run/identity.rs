//! Which session a run is in: its binding, what its process claims, and what stands in while neither settles it.

use serde::{Deserialize, Serialize};

use super::binding::Binding;
use crate::model::{Claim, Doubt, Evidence, PaneRecord, SessionId, Time};
use crate::state::tolerances::{EARLY, WINDOW};

/// The process has named another session, and the run has yet to be bound to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct PendingClaim {
    /// The session that the process named before.
    from: Option<SessionId>,
    /// Among several open sessions the newest may be a sub-agent's, whose header says so only by this time.
    pub not_before: Option<Time>,
    /// The process speaks before the log does, so an open turn has until this time to end in the old log.
    pub by: Time,
}

/// A session that the run may still be in, although it is no longer bound to it. A restore brings it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Fallback {
    pub session: SessionId,
    pub evidence: Evidence,
    pub doubt: Option<Doubt>,
}

impl Fallback {
    pub(crate) fn from_record(record: &PaneRecord) -> Option<Self> {
        let session = record.session.clone()?;
        Some(Self { session, evidence: Evidence::Assigned, doubt: Some(Doubt::DamagedRecord) })
    }
}

/// A session that the agent has opened while another pane is bound to it.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct SharedSession {
    pub session: SessionId,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Identity {
    pub(super) binding: Option<Binding>,
    pub(super) claim: Option<Claim>,
    pub(super) claimed_at: Time,
    pub(super) has_child_open: bool,
    pub(super) pending: Option<PendingClaim>,
    pub(super) shared: Option<SharedSession>,
    pub(super) ambiguous: Vec<SessionId>,
    pub(super) decidable_at: Option<Time>,
    pub(super) inferred_at: Time,
    pub(super) fallback: Option<Fallback>,
    /// The user asked for another session, nothing has shown which, and there is no fallback to hold that doubt.
    pub(super) may_have_left: bool,
}

/// The binding.
impl Identity {
    pub(crate) fn binding(&self) -> Option<&Binding> {
        self.binding.as_ref()
    }

    pub(crate) fn binding_mut(&mut self) -> Option<&mut Binding> {
        self.binding.as_mut()
    }

    pub(crate) fn is_bound(&self) -> bool {
        self.binding.is_some()
    }

    pub(crate) fn evidence(&self) -> Option<Evidence> {
        self.binding.as_ref().map(Binding::evidence)
    }

    pub(crate) fn bind(&mut self, binding: Binding) {
        self.binding = Some(binding);
        self.shared = None;
    }

    pub(crate) fn take_binding(&mut self) -> Option<Binding> {
        self.binding.take()
    }
}

/// What the process says.
impl Identity {
    pub(crate) fn claim(&self) -> Option<&Claim> {
        self.claim.as_ref()
    }

    pub(crate) fn claimed_at(&self) -> Time {
        self.claimed_at
    }

    /// Returns the earlier claim.
    pub(crate) fn replace_claim(&mut self, claim: Claim, now: Time) -> Option<Claim> {
        self.claimed_at = now;
        self.claim.replace(claim)
    }

    pub(crate) fn forget_claim(&mut self) {
        self.claim = None;
    }

    /// Whether the process says that it has no session, which is more than saying nothing.
    pub(crate) fn claims_no_session(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.session.is_none())
    }

    /// Whether the process names exactly one session, or says that it has none.
    pub(crate) fn has_clear_claim(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.others.is_empty())
    }

    /// Whether the process names several open sessions, and so not which of them is on screen.
    pub(crate) fn has_several_open(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| !claim.others.is_empty())
    }

    /// Whether the process has a sub-agent's session or a side conversation open, which the user can type into.
    pub(crate) fn has_child_open(&self) -> bool {
        self.has_child_open
    }

    pub(crate) fn set_child_open(&mut self, has_child_open: bool) {
        self.has_child_open = has_child_open;
    }

    pub(crate) fn pending_claim(&self) -> Option<&PendingClaim> {
        self.pending.as_ref()
    }

    pub(crate) fn has_pending_claim(&self) -> bool {
        self.pending.is_some()
    }

    /// The process has stopped naming `from`, and names `to`. A change back cancels the one that is pending.
    pub(crate) fn note_change_of_claim(
        &mut self,
        from: Option<SessionId>,
        to: Option<&SessionId>,
        may_be_sub_agent: bool,
        now: Time,
    ) {
        let from = match self.pending.take() {
            Some(pending) => pending.from,
            None => from,
        };
        if from.as_ref() != to {
            let not_before = may_be_sub_agent.then_some(now + EARLY);
            self.pending = Some(PendingClaim { from, not_before, by: now + WINDOW });
        }
    }

    pub(crate) fn clear_pending_claim(&mut self) {
        self.pending = None;
    }
}

/// The progress of an inference.
impl Identity {
    /// The sessions that the evidence cannot tell apart.
    pub(crate) fn ambiguous(&self) -> &[SessionId] {
        &self.ambiguous
    }

    pub(crate) fn set_ambiguous(&mut self, candidates: Vec<SessionId>) {
        self.ambiguous = candidates;
    }

    pub(crate) fn clear_ambiguous(&mut self) {
        self.ambiguous.clear();
    }

    /// When enough time will have passed for a match to be safe to act on.
    pub(crate) fn decidable_at(&self) -> Option<Time> {
        self.decidable_at
    }

    pub(crate) fn set_decidable_at(&mut self, time: Option<Time>) {
        self.decidable_at = time;
    }

    /// When a binding was last inferred.
    pub(crate) fn inferred_at(&self) -> Time {
        self.inferred_at
    }

    pub(crate) fn note_inference(&mut self, now: Time) {
        self.inferred_at = now;
    }
}

/// Sessions that the run is not bound to.
impl Identity {
    pub(crate) fn shared(&self) -> Option<&SharedSession> {
        self.shared.as_ref()
    }

    pub(crate) fn shares(&self, session: &SessionId) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.session == *session)
    }

    /// The agent is known to be in that session, so its fallback no longer applies.
    pub(crate) fn share(&mut self, session: SessionId, evidence: Evidence) {
        debug_assert!(self.binding.is_none(), "a run is bound to a session or shares one, never both");
        self.fallback = None;
        self.shared = Some(SharedSession { session, evidence });
    }

    pub(crate) fn take_shared(&mut self) -> Option<SharedSession> {
        self.shared.take()
    }

    pub(crate) fn fallback(&self) -> Option<&Fallback> {
        self.fallback.as_ref()
    }

    pub(crate) fn falls_back_to(&self, session: &SessionId) -> bool {
        self.fallback.as_ref().is_some_and(|fallback| fallback.session == *session)
    }

    pub(crate) fn set_fallback(&mut self, fallback: Option<Fallback>) {
        self.fallback = fallback;
    }

    /// The agent may be in another session than the one at stake, and nothing has shown whether it is.
    pub(crate) fn note_possible_switch(&mut self) {
        self.may_have_left = true;
    }

    /// Another pane is in the fallback's session, so a restore cannot bring it back here.
    pub(crate) fn lose_fallback(&mut self) {
        self.fallback = None;
        self.may_have_left = true;
    }
}
