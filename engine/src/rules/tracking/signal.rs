//! Says so, once, when a pane's turns can no longer be followed, and again when they can.

use crate::model::{DecisionKind, Rule, Why};
use crate::state::{AgentRun, FollowedLog, Pane, Step};

pub(super) fn lose(step: &mut Step, pane: &Pane, run: &mut AgentRun, reason: &str, why: impl Into<Why>) {
    if run.signal.lose(reason) {
        step.decide(pane.name(), DecisionKind::SignalLost { reason: reason.to_owned() }, why);
    }
}

pub(super) fn regain(step: &mut Step, pane: &Pane, run: &mut AgentRun, rule: Rule) {
    if run.signal.regain() {
        step.decide(pane.name(), DecisionKind::SignalRestored, rule);
    }
}

/// The agent's name and version, for saying whose format was not understood.
pub(super) fn describe_agent(run: &AgentRun, log: Option<&FollowedLog>) -> String {
    let claimed_version = run.identity.claim().and_then(|claim| claim.version.as_deref());
    match claimed_version.or(log.and_then(FollowedLog::agent_version)) {
        Some(version) => format!("{} {version}", run.agent()),
        None => run.agent().to_string(),
    }
}
