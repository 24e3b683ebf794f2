//! Has the driver count and copy each session whenever its store has changed. `MessageCount` says what a count means.

use crate::model::{CopyRequest, Ignored, Messages, PaneName, Proof, ProofCheck, Request, SessionId, Time};
use crate::state::{AgentAtCount, AgentRun, Binding, FollowedLog, OUTPUT_REPORTED_EVERY, Pane, State, Step, TypedLine};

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
    let is_at_work = may_be_at_work(step.state, pane, run);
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
    let lost_proof = proof_lost_in_outage(pane).cloned();
    // The driver keeps one request for each session, and another pane may have taken this one over.
    let owner = step.state.pane_of(&session).and_then(|name| step.state.panes.get(name));
    let is_owner_at_work =
        owner.is_some_and(|owner| owner.run().is_some_and(|run| may_be_at_work(step.state, owner, run)));
    // Further output may go unreported for this long.
    let unwatched_for = if pane.shows_keys() || !run.is_here() { 0 } else { OUTPUT_REPORTED_EVERY };

    let Some(run) = pane.run_mut() else { return };
    if needs_copy {
        let need = run.messages.copy;
        let request = CopyRequest {
            place: place.clone(),
            session: session.clone(),
            proof: run.messages.history.proof().cloned(),
            was_cleared: need.was_cleared(),
            lost_proof,
            has_had_turn: run.identity.binding().is_some_and(Binding::has_had_turn),
            is_urgent: run.messages.copy.note_request(is_at_work),
            is_at_work: is_at_work || is_owner_at_work,
            poll_for: need.poll_for().max(unwatched_for),
        };
        step.request(Request::Copy(Box::new(request)));
    }
    if needs_count {
        let afresh = run.messages.note_request(step.now);
        step.request(Request::Count { place, session, afresh, proofs });
    }
}

fn may_be_at_work(state: &State, pane: &Pane, run: &AgentRun) -> bool {
    let is_at_work = run.turns.is_open() || run.is_at_work() || run.lines.awaits_turn();
    // A host without keys reports output, which shows even a turn that nothing else does.
    !run.is_retired() && (is_at_work || run.signal.is_lost() || (pane.shows_keys() && may_be_in_lost_turn(state, run)))
}

/// Whether a turn may be running that is not followed, as after its log or its host was lost.
fn may_be_in_lost_turn(state: &State, run: &AgentRun) -> bool {
    let is_open = |log: &FollowedLog| log.may_be_in_turn() && !run.status.has_changed_after(log.active());
    let has_prompt_without_turn = run.status.activity().is_none() && run.lines.iter().any(TypedLine::is_prompt);
    run.signal.may_have_lost_turn()
        || (run.unobserved.has_damaged_record() && has_prompt_without_turn)
        || (run.usage.has_submit() && state.bound_log(run).is_some_and(is_open))
}

/// The proof from before the pane's outage, if its session has come back without those messages.
fn proof_lost_in_outage(pane: &Pane) -> Option<&Proof> {
    let (run, before) = (pane.run()?, pane.recovery.run_before_outage()?);
    let proof = before.messages.history.proof()?;
    let is_lost = run.messages.history.latest_check()?.has(proof) == Some(false);
    (is_lost && counted_session(run) == counted_session(before)).then_some(proof)
}

/// All that the session may be judged against: what the pane's runs have seen of it, and recent snapshots.
fn proofs_to_check(state: &State, pane: &Pane, session: &SessionId) -> Vec<Proof> {
    let mut proofs = state.snapshot_proofs.of(session).to_vec();
    for run in pane.runs().filter(|run| counted_session(run) == Some(session)) {
        if let Some(proof) = run.messages.history.proof().or_else(|| proof_of_earlier_pane(state, pane, session))
            && !proofs.contains(proof)
        {
            proofs.push(proof.clone());
        }
    }
    proofs
}

/// What the session had when it was last left, unless this pane is being restored to it and has its own proof.
fn proof_of_earlier_pane<'a>(state: &'a State, pane: &Pane, session: &SessionId) -> Option<&'a Proof> {
    let is_restored = pane.recovery.run_before_outage().is_some_and(|before| counted_session(before) == Some(session));
    if is_restored { None } else { state.released.proof_of(session) }
}

pub(crate) fn take_answer(step: &mut Step, session: &SessionId, answer: Option<Messages>, check: Option<ProofCheck>) {
    // Several runs may await a count of one session, and each needs the one that has checked its own proof.
    let is_for = |run: &AgentRun, check: Option<&ProofCheck>| {
        awaits_count(run, session) && run.messages.history.is_compared_by(check)
    };
    match pane_with_run(step.state, session, |run| is_for(run, check.as_ref())) {
        Some(name) => step.with_pane(&name, |step, pane| {
            let left_with = proof_of_earlier_pane(step.state, pane, session);
            let is_changed =
                left_with.zip(check.as_ref()).is_some_and(|(proof, check)| check.has(proof) == Some(false));
            if let Some(run) = pane.runs_mut().find(|run| is_for(run, check.as_ref())) {
                // The messages may have gone before or after this agent loaded them.
                if is_changed && run.messages.history.proof().is_none() {
                    run.messages.set_changed_since_left(true);
                }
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
    if let Some(mut check) = check {
        if answer.is_some_and(|messages| run.messages.was_set_aside_by_replacement(messages, &check)) {
            run.messages.note_possible_cut();
        }
        let has_revised = run.messages.history.proof().is_some_and(|earlier| check.proof.revisions > earlier.revisions);
        if has_revised && run.rewinds_without_count() {
            // Such a record is all that says what is left. It makes up for no loss from before it.
            if let Some(earlier) = run.messages.history.proof().filter(|earlier| check.awaits_witness(earlier)) {
                check.add(earlier, !run.messages.has_lost_messages());
            }
            run.messages.note_rewind_without_count();
        }
        run.messages.take_check(check);
    }
    run.messages.take_answer(answer, agent, now);
    // An agent that is still starting may load either history.
    let is_starting = run.is_here() && !run.is_ready() && !run.identity.binding().is_some_and(Binding::has_had_turn);
    if is_starting && run.messages.history.is_broken() {
        run.messages.note_possible_cut();
    }
    // Only the count shows that the session was not blank, if its turns were lost or could not be read.
    let has_unread_messages = run.signal.is_lost() && answer.is_some_and(|messages| messages.held() > 0);
    if has_unread_messages || run.messages.history.is_broken() {
        run.usage.note_prompt();
    }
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
