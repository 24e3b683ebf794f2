//! Follows an agent from one session to the next by what its own process says.

use super::{binder, keys, switching};
use crate::model::{Claim, Evidence, Ignored, LastClaim, Process, Request, Rule, Switch, Time};
use crate::state::{AgentRun, DaemonTimes, Pane, Step, TypedLine};

/// The request that has the driver report the run's claims.
pub(crate) fn watch_request(pane: &Pane, run: &AgentRun) -> Request {
    let last_claim = LastClaim {
        process: run.identity.claim().map_or(run.process(), |claim| claim.process),
        at: run.identity.claimed_at().max(run.started()),
        session: run.session().cloned(),
    };
    Request::WatchProcess {
        pane: pane.name().clone(),
        agent: run.agent(),
        home: run.home().clone(),
        process: run.process(),
        last_claim,
        needs_outsiders: !pane.shows_keys() || !run.claims_at_start(),
    }
}

pub(crate) fn take_claim(step: &mut Step, pane: &Pane, run: &mut AgentRun, claim: Claim) {
    if !is_from_this_agent(run, claim.process) {
        return step.ignore(Ignored::OtherProcess);
    }
    if run.is_here() {
        run.unobserved.note_watched();
    }
    let earlier = run.identity.replace_claim(claim.clone(), step.now);
    if run.has_live_clear_claim() {
        run.rivals.note_clear();
    }

    let earlier_activity = earlier.as_ref().and_then(|earlier| earlier.activity);
    if claim.activity != earlier_activity {
        match claim.activity {
            Some(activity) => keys::take_activity(step.state, pane, run, activity, step.now),
            None => run.status.forget_activity(),
        }
    }
    // From a screen without a session, the user may go to any.
    if claim.session.is_none() {
        run.usage.note_switch();
    }

    // A first claim says nothing new about a session that the user has already named.
    if earlier.is_none() && run.identity.evidence() == Some(Evidence::Manual) {
        return;
    }
    let had_several_open = earlier.as_ref().is_some_and(|earlier| !earlier.others.is_empty());
    let earlier_session = earlier.and_then(|earlier| earlier.session);
    if earlier_session != claim.session {
        let may_be_sub_agent = had_several_open || !claim.others.is_empty();
        run.identity.note_change_of_claim(earlier_session, claim.session.as_ref(), may_be_sub_agent, step.now);
    }
}

/// The pane's process may be a wrapper, so the first claim of a process below it is taken for the agent's.
pub(super) fn is_from_this_agent(run: &AgentRun, claimant: Process) -> bool {
    if claimant == run.process() {
        return true;
    }
    let is_of_earlier_process = claimant.pid == run.process().pid || claimant.start < run.process().start;
    let is_of_nested_agent = run.identity.claim().is_some_and(|earlier| earlier.process != claimant);
    !is_of_earlier_process && !is_of_nested_agent
}

/// The agent's terminal shows one of several sessions, and nothing says which.
pub(crate) fn take_loss(step: &mut Step, pane: &mut Pane, run: &mut AgentRun) {
    run.identity.forget_claim();
    run.identity.clear_pending_claim();
    run.status.forget_activity();
    switching::leave_on_command(step, pane, run, Switch::ToEarlier);
}

/// Binds the session that the process has named, once it is safe to. All that happened up to `horizon` has been seen.
pub(super) fn follow_pending(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, horizon: Time) {
    let Some(pending) = run.identity.pending_claim() else { return };
    let may_be_sub_agent = pending.not_before.is_some_and(|time| time > horizon);
    let awaits_old_turn = run.turns.is_open() && !is_continuation_claimed(run);
    let awaits_old_log = pending.by > horizon && (awaits_old_turn || has_unread_prompt_before_switch(run));
    if may_be_sub_agent || awaits_old_log {
        return;
    }
    run.identity.clear_pending_claim();

    match run.identity.claim().and_then(|claim| claim.session.clone()) {
        Some(session) => {
            let may_be_outdated = may_have_gone_back_since_claim(&step.state.daemon, run);
            binder::bind_named(step, pane, run, session, Evidence::Process, Rule::BindByProcess);
            if run.names_only_used_sessions() {
                run.usage.note_prompt();
            }
            if may_be_outdated {
                switching::leave_on_command(step, pane, run, Switch::ToEarlier);
            }
        }
        None => {
            run.identity.set_fallback(None);
            switching::leave(step, pane, run, Switch::ToEmpty);
        }
    }
}

/// Whether the claimed session continues the bound one, so that an open turn goes on there.
fn is_continuation_claimed(run: &AgentRun) -> bool {
    let Some(session) = run.identity.claim().and_then(|claim| claim.session.as_ref()) else { return false };
    run.identity.binding().is_some_and(|binding| binding.is_continued_in(session))
}

/// Whether the claim may show only the first of two switches. Going back to an open session leaves no trace in it.
fn may_have_gone_back_since_claim(daemon: &DaemonTimes, run: &AgentRun) -> bool {
    let mut switches = run.lines.iter().filter_map(|line| line.submit.switch);
    let is_second_switch_waiting = switches.next_back() == Some(Switch::ToEarlier) && switches.next().is_some();
    let has_left_for_earlier = !run.identity.is_bound() && run.usage.has_switched() && !run.usage.is_fresh();
    let was_second_switch_taken = has_left_for_earlier && run.identity.claimed_at() < run.usage.entered_at();
    run.identity.has_several_open()
        && (is_second_switch_waiting || was_second_switch_taken || has_gone_back_in_outage(daemon, run))
}

/// Whether a claim that a new daemon finds may be older than a turn that the bound session had during the outage.
fn has_gone_back_in_outage(daemon: &DaemonTimes, run: &AgentRun) -> bool {
    let (Some(binding), Some(claim)) = (run.identity.binding(), run.identity.claim()) else { return false };
    let is_found_at_start = daemon.is_starting(run.identity.claimed_at());
    let is_old_session_open = binding.since() <= daemon.last_outage() && claim.others.contains(binding.session());
    let has_had_turn_in_outage = daemon.was_away_at(run.messages.last_turn_since());
    is_found_at_start && is_old_session_open && has_had_turn_in_outage && !run.lines.iter().any(TypedLine::is_switch)
}

/// Whether a prompt was typed before the latest switch command, and the bound log has yet to show its turn.
fn has_unread_prompt_before_switch(run: &AgentRun) -> bool {
    let lines = run.lines.all();
    let Some(switch_index) = lines.iter().rposition(|line| line.is_switch()) else { return false };
    run.identity.is_bound() && lines[..=switch_index].iter().any(|line| line.is_prompt() && !line.is_answered)
}
