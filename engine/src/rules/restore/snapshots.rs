//! Describes a pane as it is and as it was, so that [`crate::verify`] can compare the two.

use std::collections::BTreeSet;

use crate::model::{
    AgentKind, Cause, DecisionKind, Doubt, Location, PaneName, Proof, ProofCheck, Rule, SessionFact, SessionId, Why,
};
use crate::state::{AgentRun, Pane, State, Step};
use crate::verify::{Gap, Judgement, PaneSnapshot, SNAPSHOT_VERSION, Snapshot, Verdict};

pub(crate) fn of_all_panes(state: &State) -> Snapshot {
    Snapshot {
        version: SNAPSHOT_VERSION,
        captured_at: state.now(),
        panes: state.visible_panes().map(present).collect(),
    }
}

/// A snapshot without any count of messages. `run` is `None` for a shell, which is in `shell_cwd`.
pub(crate) fn of_run(name: &PaneName, run: Option<&AgentRun>, shell_cwd: &Location, running: bool) -> PaneSnapshot {
    let binding = run.and_then(AgentRun::binding_at_stake);
    let fallback = run.and_then(AgentRun::fallback_at_stake);
    PaneSnapshot {
        name: name.clone(),
        agent: run.map_or(AgentKind::Shell, AgentRun::agent),
        cwd: run.map_or(shell_cwd, AgentRun::cwd).clone(),
        running,
        parked: false,
        session: run.and_then(AgentRun::session_at_stake).cloned(),
        evidence: binding.map(|binding| binding.evidence()).or(fallback.map(|fallback| fallback.evidence)),
        untouched: run.is_some_and(AgentRun::is_untouched),
        home: run.map(AgentRun::home).cloned(),
        messages: None,
        set_aside: None,
        missing: 0,
        unproven: run.and_then(AgentRun::doubt),
        may_have_left: fallback.is_some_and(|fallback| fallback.doubt != Some(Doubt::DamagedRecord)),
        history: None,
    }
}

/// The pane as it is now.
fn present(pane: &Pane) -> PaneSnapshot {
    // A killed agent's shell may be running, and have yet to take the pane back.
    let has_been_killed = pane.run().is_some_and(|run| run.is_retired() && run.ending.may_be_cut_off());
    let is_up = pane.is_running() && !pane.recovery.awaits_proof() && !has_been_killed;
    let mut snapshot = of_run(pane.name(), pane.run(), pane.host.cwd(), is_up);
    // A pane that could not be woken is no longer just waiting to be.
    snapshot.parked = pane.is_parked() && pane.recovery.obstacle().is_none();

    if let Some(run) = pane.run()
        && snapshot.session.is_some()
    {
        snapshot.history = run.messages.history.latest_check().cloned();
        if let Some(messages) = run.messages.latest() {
            snapshot.set_messages(messages);
            snapshot.missing = run.messages.expected().unwrap_or(0).saturating_sub(messages.accounted_for());
        } else {
            snapshot.unproven.get_or_insert(Doubt::Uncounted);
        }
    }
    if snapshot.session.as_ref().is_some_and(|session| pane.recovery.has_shortfall_in(session)) {
        snapshot.unproven.get_or_insert(Doubt::Rewritten);
    }
    snapshot
}

/// The run that the pane must come back as.
pub(crate) fn expected_run(pane: &Pane) -> Option<&AgentRun> {
    match pane.recovery.before_outage() {
        Some(before) => before.run(),
        None if pane.killed_run().is_some() => pane.run_at_stake(),
        None => pane.run(),
    }
}

/// What the pane must come back as: what it was before it last went down, or what it is if it never did.
pub(crate) fn expected(pane: &Pane) -> PaneSnapshot {
    let run = expected_run(pane);
    let cwd = pane.recovery.before_outage().map_or(pane.host.cwd(), |before| before.cwd());
    let mut snapshot = of_run(pane.name(), run, cwd, true);
    snapshot.cwd = run.map_or(cwd, AgentRun::expected_cwd).clone();
    if snapshot.session.is_some() {
        snapshot.messages = run.and_then(|run| run.messages.expected());
        snapshot.history = run.and_then(|run| run.messages.history.proof()).cloned().map(ProofCheck::of);
    }
    snapshot
}

/// Judges the pane against what it must come back as.
pub(crate) fn judge(pane: &Pane) -> Judgement {
    let mut before = expected(pane);
    let mut after = present(pane);
    // A copy may have messages that were lost before the pane had the session. Putting them back breaks its proof too.
    let was_mended = expected_run(pane).is_some_and(|run| run.messages.was_mended());
    if was_mended && after.accounted_for() > before.expected() && after.lacks_history_of(&before) {
        before.unproven.get_or_insert(Doubt::Rewritten);
    }
    if let Some(before_outage) = pane.recovery.before_outage() {
        // Messages that were written after the return do not make up for those that were lost.
        if let Some(first_count) = before_outage.came_back_with()
            && Some(first_count.accounted_for()) < after.accounted_for()
        {
            after.set_messages(first_count);
        }
        if before_outage.has_worked_uncounted() {
            after.unproven.get_or_insert(Doubt::Uncounted);
        }
    }
    // A restored shell whose agent has not started yet is not back, rather than back with another agent.
    if pane.recovery.awaits_proof() && pane.run().is_none() {
        after = PaneSnapshot { running: false, ..before.clone() };
    }
    Judgement::new(before, Some(after), pane.recovery.obstacle().cloned())
}

/// Judges these panes, or all if none is named.
pub(crate) fn review(state: &State, names: &[PaneName]) -> Vec<Judgement> {
    state.visible_panes().filter(|pane| names.is_empty() || names.contains(pane.name())).map(judge).collect()
}

pub(crate) fn announce_verdicts(step: &mut Step, judgements: &[Judgement]) {
    for judgement in judgements {
        let why = cite(step, judgement);
        step.decide(&judgement.before.name, DecisionKind::VerifyJudged { verdict: judgement.verdict }, why);
    }
    let ok = judgements.iter().all(|judgement| judgement.verdict == Verdict::Ok);
    step.announce(DecisionKind::VerifyDone { ok }, Rule::VerdictOfAll);
}

/// The reason for a verdict.
pub(crate) fn cite(step: &Step, judgement: &Judgement) -> Why {
    step.cite(Rule::VerdictOfPane, || {
        let mut causes = vec![Cause::Comparison(Box::new((judgement.before.clone(), judgement.after.clone())))];
        if let Some(session) = &judgement.before.session {
            causes.extend([SessionFact::Count, SessionFact::Loss].map(|fact| Cause::Session(session.clone(), fact)));
        }
        causes
    })
}

/// Why the pane would not be `OK` if it went down now and were restored.
pub(crate) fn gap(state: &State, pane: &Pane) -> Option<Gap> {
    let snapshot = present(pane);
    if snapshot.lacks_identity() {
        return Some(Gap::NoIdentity);
    }
    if pane.is_parked() {
        return gap_of_parked(pane);
    }
    if !pane.is_running() {
        return None;
    }
    if pane.host.is_launch_unsaved() {
        return Some(Gap::NoLaunchRecord);
    }
    let run = pane.active_run()?;
    let session = snapshot.session.as_ref()?;
    if run.messages.has_lost_messages() {
        return Some(Gap::HistoryLost);
    }
    let is_unsaved = run.identity.is_bound() && state.logs.get(session).is_none_or(|log| log.saved().is_none());
    let is_empty = run.messages.latest().is_some_and(|messages| messages.held() == 0);
    if is_unsaved || is_empty {
        return Some(Gap::NothingResumable);
    }
    snapshot.unproven.map(Gap::Unproven)
}

fn gap_of_parked(pane: &Pane) -> Option<Gap> {
    let judgement = judge(pane);
    if judgement.verdict == Verdict::HistoryLost {
        return Some(Gap::HistoryLost);
    }
    judgement.doubt().map(Gap::Unproven)
}

/// Has later counts check a snapshot's proofs. Those of sessions that no pane holds are forgotten.
pub(crate) fn expect(state: &mut State, proofs: Vec<(SessionId, Proof)>) {
    for (session, proof) in proofs {
        state.snapshot_proofs.add(session, proof);
    }
    let runs = state.panes.values().flat_map(Pane::runs);
    let held: BTreeSet<&SessionId> = runs.filter_map(AgentRun::session_at_stake).collect();
    state.snapshot_proofs.retain(|session| held.contains(session));
}

/// Announces each pane that has a gap, and then the totals.
pub(crate) fn capture(step: &mut Step) {
    expect(step.state, of_all_panes(step.state).proofs());
    let mut panes = 0;
    let mut gaps = Vec::new();
    for pane in step.state.visible_panes() {
        panes += 1;
        if let Some(gap) = gap(step.state, pane) {
            gaps.push((pane.name().clone(), gap));
        }
    }
    for (name, gap) in &gaps {
        step.decide(name, DecisionKind::CaptureGap { gap: *gap }, Rule::CaptureGap);
    }
    step.announce(DecisionKind::CaptureTaken { panes, gaps: gaps.len() }, Rule::CaptureAsked);
}
