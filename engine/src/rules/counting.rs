//! Has the driver count and copy each session whenever its store has changed. `MessageCount` says what a count means.

use crate::model::{CopyRequest, Ignored, Messages, PaneName, Proof, ProofCheck, Request, SessionId, Time};
use crate::state::{AgentAtCount, AgentRun, Pane, State, Step};

/// The session whose messages a run's count is of.
fn counted_session(run: &AgentRun) -> Option<&SessionId> {
    match run.session() {
        Some(session) => Some(session),
        None => Some(&run.identity.fallback()?.session),
    }
}

/// Asks for a count and for a copy of the session of the pane's run, as far as either is needed.
pub(crate) fn ask_if_needed(step: &mut Step, pane: &mut Pane) {
    let Some(run) = pane.run() else { return };
    let is_at_work = run.is_here() && (run.turns.is_open() || run.status.is_at_work());
    let (needs_count, needs_copy) = (run.messages.needs_count(), run.messages.copy.needs_request(is_at_work));
    if !needs_count && !needs_copy {
        return;
    }
    let Some(session) = counted_session(run).cloned() else { return };
    let folder = match step.state.logs.get(&session) {
        Some(log) => Some(log.folder()),
        None => run.folder(),
    };
    let Some(place) = folder.cloned() else { return };
    let proofs = if needs_count { proofs_to_check(step.state, pane, &session) } else { Vec::new() };

    let Some(run) = pane.run_mut() else { return };
    if needs_copy {
        let was_cleared = run.messages.copy.was_cleared();
        let is_urgent = run.messages.copy.note_request(is_at_work);
        // Without a signal, nothing would show that the agent is at work.
        let is_at_work = is_at_work || (run.is_here() && run.signal.is_lost());
        let proof = run.messages.history.proof().cloned();
        let request =
            CopyRequest { place: place.clone(), session: session.clone(), proof, was_cleared, is_urgent, is_at_work };
        step.request(Request::Copy(Box::new(request)));
    }
    if needs_count {
        let afresh = run.messages.note_request();
        step.request(Request::Count { place, session, afresh, proofs });
    }
}

/// All that the session may be judged against: what the pane's runs have seen of it, and recent snapshots.
fn proofs_to_check(state: &State, pane: &Pane, session: &SessionId) -> Vec<Proof> {
    let mut proofs = state.snapshot_proofs.of(session).to_vec();
    for run in pane.runs().filter(|run| counted_session(run) == Some(session)) {
        if let Some(proof) = run.messages.history.proof()
            && !proofs.contains(proof)
        {
            proofs.push(proof.clone());
        }
    }
    proofs
}

pub(crate) fn take_answer(step: &mut Step, session: &SessionId, answer: Option<Messages>, check: Option<ProofCheck>) {
    // Several runs may await a count of one session, and each needs the one that has checked its own proof.
    let is_for = |run: &AgentRun, check: Option<&ProofCheck>| {
        awaits_count(run, session) && run.messages.history.is_compared_by(check)
    };
    match pane_with_run(step.state, session, |run| is_for(run, check.as_ref())) {
        Some(name) => step.with_pane(&name, |step, pane| {
            if let Some(run) = pane.runs_mut().find(|run| is_for(run, check.as_ref())) {
                take_count(run, answer, check, step.now);
            }
        }),
        // A count that leaves the proof unchecked says nothing of whether the messages are the same.
        None if check.is_some() => take_answer(step, session, None, None),
        None => step.ignore(Ignored::NotAsked),
    }
}

fn take_count(run: &mut AgentRun, answer: Option<Messages>, check: Option<ProofCheck>, now: Time) {
    // A stale client goes on from an earlier message even with a mere command, which sets the later turns aside.
    if answer.is_some_and(|messages| run.messages.was_set_aside_at_rest(messages))
        && let Some(binding) = run.identity.binding_mut()
    {
        binding.set_foreign_last_turn(true);
    }
    let agent = AgentAtCount {
        saves_history_whole: run.saves_history_whole(),
        is_in_turn: run.turns.is_open(),
        has_ended: run.is_retired(),
        is_at_rest: run.is_here() && !run.turns.is_open() && !run.signal.is_lost(),
        may_be_writing: run.lines.awaits_turn() || run.status.is_at_work(),
    };
    if let Some(check) = check {
        let has_revised = run.messages.history.proof().is_some_and(|earlier| check.proof.revisions > earlier.revisions);
        if has_revised && run.rewinds_without_count() {
            run.messages.note_rewind_without_count();
        }
        run.messages.take_check(check);
    }
    run.messages.take_answer(answer, agent, now);
}

/// The answer may come after the agent has ended, or even after its pane has come back, so every run is considered.
fn pane_with_run(state: &State, session: &SessionId, is_wanted: impl Fn(&AgentRun) -> bool) -> Option<PaneName> {
    let has_run = |pane: &&Pane| pane.runs().any(&is_wanted);
    let owner = state.pane_of(session).and_then(|name| state.panes.get(name));
    let pane = owner.filter(has_run).or_else(|| state.panes.values().find(has_run))?;
    Some(pane.name().clone())
}

fn awaits_count(run: &AgentRun, session: &SessionId) -> bool {
    run.messages.is_counting() && counted_session(run) == Some(session)
}
