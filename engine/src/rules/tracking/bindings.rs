//! Confirms or withdraws the binding that a run has. `binder` makes new ones.

use super::folders;
use crate::model::{DecisionKind, Evidence, Why};
use crate::state::{AgentRun, MessageCount, Pane, Step};

/// Announces the binding again, if this evidence is stronger than what it had.
pub(super) fn confirm(step: &mut Step, pane: &Pane, run: &mut AgentRun, evidence: Evidence, why: impl Into<Why>) {
    let Some(binding) = run.identity.binding_mut() else { return };
    if evidence > binding.evidence() {
        binding.strengthen(evidence);
        step.decide(pane.name(), DecisionKind::SessionBound { session: binding.session().clone(), evidence }, why);
    }
}

/// Leaves the run without a session. It is taken to have had work, so that it cannot pass for untouched.
pub(crate) fn withdraw(step: &mut Step, pane: &Pane, run: &mut AgentRun, reason: &str, why: impl Into<Why>) {
    run.remember_message_count();
    let Some(binding) = run.identity.take_binding() else { return };
    run.turns.forget_open_turn();
    run.usage.note_prompt();
    run.messages = MessageCount::default();
    run.rivals.note_clear();

    let session = binding.session().clone();
    folders::release_log(step, &session);
    step.decide(pane.name(), DecisionKind::SessionWithdrawn { session, reason: reason.to_owned() }, why);
}
