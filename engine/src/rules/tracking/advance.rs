//! Draws every conclusion about a run's session and turns that the present facts allow.

use super::{binder, bindings, candidates, claims, folders, inference, launch, reasons, silence, switching, turns};
use crate::model::{Activity, Rule, SessionFact, Time};
use crate::rules::restore::rival_scope;
use crate::state::{AgentRun, Binding, EARLY, FILE_CLOCK_LAG, Pane, Presence, State, Step, TypedLine};

pub(crate) fn advance(step: &mut Step, pane: &mut Pane, run: &mut AgentRun) {
    turns::advance(step, pane, run);

    let horizon = horizon(pane, run);
    claims::follow_pending(step, pane, run, horizon);
    if run.is_here() {
        follow_unseen_switch(step, pane, run);
        take_over_shared_session(step, pane, run);
    }
    withdraw_refuted_inference(step, pane, run, horizon);
    withdraw_if_working_elsewhere(step, pane, run);
    // Before the search, which needs the present folder, and after it, since a new binding may be elsewhere.
    launch::advance(step, pane, run);
    seek_session(step, pane, run, horizon);
    launch::advance(step, pane, run);

    silence::doubt_unlogged_late_prompts(step.state, pane, run);
    silence::give_up_overdue_lines(step, pane, run);
}

/// The time up to which everything about the run has been seen. After the last read of an ended agent, that is for
/// ever.
pub(super) fn horizon(pane: &Pane, run: &AgentRun) -> Time {
    match run.presence() {
        Presence::Gone { read_at, .. } if read_at <= pane.reads.checked_until() => Time::NEVER,
        _ => pane.reads.checked_until(),
    }
}

fn follow_unseen_switch(step: &mut Step, pane: &mut Pane, run: &mut AgentRun) {
    if !run.status.is(Activity::Working)
        && let Some(switch) = switching::unseen_switch(step.state, run)
    {
        switching::take_unseen_switch(step, pane, run, switch);
    }
}

/// Binds a session that the agent shared with another pane, once that pane has left it.
fn take_over_shared_session(step: &mut Step, pane: &mut Pane, run: &mut AgentRun) {
    let is_free = run.identity.shared().is_some_and(|shared| step.state.owner_of(&shared.session).is_none());
    if is_free && let Some(shared) = run.identity.take_shared() {
        let is_switching = run.lines.iter().any(|line| line.is_switch() && line.window_ends_at > step.now);
        binder::bind(step, pane, run, shared.session, shared.evidence, Rule::BindAfterSharing);
        // Nobody has counted the session for this run, which may have loaded it before any damage.
        run.messages.expect_hidden_messages();
        // This binding is later than the command, and yet is not where that has led.
        if is_switching {
            run.identity.note_possible_switch();
        }
    }
}

fn withdraw_refuted_inference(step: &mut Step, pane: &Pane, run: &mut AgentRun, horizon: Time) {
    let due = run.identity.binding().and_then(|binding| binding.withdrawal_due());
    if due.is_some_and(|due| due <= horizon) {
        let why = step.cite(Rule::UnbindForStrangeTurn, || reasons::of_session(run, SessionFact::Records));
        bindings::withdraw(step, pane, run, "a turn began there that was not typed in this pane", why);
    }
}

/// Without keys or claims, an agent that works while its log stays silent is all that shows a switch.
fn withdraw_if_working_elsewhere(step: &mut Step, pane: &Pane, run: &mut AgentRun) {
    if pane.shows_keys() || run.identity.claim().is_some() || run.is_found_by_its_work() || !run.identity.is_bound() {
        return;
    }
    let is_silent_work =
        |line: &&TypedLine| line.is_for_unseen_enter() && line.window_ends_at <= pane.reads.checked_until();
    let Some(began_work_at) = run.lines.unanswered().find(is_silent_work).map(|line| line.at) else { return };

    let born = step.state.bound_log(run).and_then(|log| log.born()).unwrap_or_default();
    run.remember_message_count_for_return();
    bindings::withdraw(
        step,
        pane,
        run,
        "its agent is at work, and that conversation shows no turn",
        Rule::UnbindForSilentWork,
    );
    // The withdrawn session must not pass for a new birth, or its turns would be announced again.
    run.usage.set_entered_at((began_work_at - EARLY).max(born + FILE_CLOCK_LAG + 1));
    run.usage.note_switch();
}

/// Watches the run's folder and infers its session, for as long as that may be another than the bound one.
fn seek_session(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, horizon: Time) {
    run.identity.set_decidable_at(None);
    if is_seeking(pane, run)
        && let Some(folder) = run.folder().cloned()
    {
        folders::start_seeking(step, pane.name(), &folder);
        silence::drop_lines_of_child_sessions(step.state, pane, run);
        if !run.has_live_clear_claim() {
            inference::infer(step, pane, run, &folder, horizon);
        }
        doubt_provisional_binding(step.state, run);
        if !pane.shows_keys() && candidates::has_candidate_with_turns(step.state, run) {
            rival_scope::note_other_session(run, false);
        }
    }
    drop_expired_basis(step, pane, run);

    // A new binding, or a withdrawn one, may have changed whether the folder must be watched.
    let Some(folder) = run.folder() else { return };
    if is_seeking(pane, run) {
        folders::start_seeking(step, pane.name(), folder);
    } else {
        folders::stop_seeking(step, pane.name(), folder);
    }
}

/// Another session has the text of the one prompt that the binding rests on. A search at the agent's end would find that
/// rival too, but only if it has not been deleted by then.
fn doubt_provisional_binding(state: &State, run: &mut AgentRun) {
    let Some(typed_at) = run.identity.binding().filter(|binding| binding.fits_badly()).and_then(Binding::last_match)
    else {
        return;
    };
    let Some(prompt) = state.bound_log(run).and_then(|log| log.last_turn()?.prompt()) else { return };
    if candidates::has_newborn_with_prompt(state, run, prompt, typed_at)
        && let Some(binding) = run.identity.binding_mut()
    {
        binding.set_doubtful(true);
    }
}

fn is_seeking(pane: &Pane, run: &AgentRun) -> bool {
    // Only its log shows that a prompt has gone to a side conversation.
    if run.identity.has_child_open() && run.is_here() && run.lines.awaits_turn() {
        return true;
    }
    if run.has_live_clear_claim() {
        return false;
    }
    let Some(binding) = run.identity.binding() else {
        // An agent that is going to name its session needs its folder watched only once the user types. Files keep
        // their creation times, so nothing is missed.
        let may_wait = run.claims_at_start() && pane.shows_keys() && run.lines.is_empty();
        return !may_wait;
    };
    // Only a turn that is read as it is written has a time to compare with the spinner's.
    // The candidates also show whether the agent was at work in one of them when it ended.
    if !pane.shows_keys() && run.is_found_by_its_work() {
        return true;
    }
    // A prompt does not take an agent out of the session that it has named.
    if run.identity.has_clear_claim() && run.lines.iter().all(TypedLine::is_prompt) {
        return false;
    }
    let may_have_gone_elsewhere = |line: &TypedLine| {
        if run.is_here() { line.window_ends_at <= pane.reads.checked_until() } else { line.is_prompt() }
    };
    let is_provisional = run.is_here() && binding.provisional_until() > Some(pane.reads.checked_until());
    is_provisional || !binding.basis().is_empty() || run.lines.unanswered().any(may_have_gone_elsewhere)
}

/// An inference can no longer be challenged once no session can still be born of the lines that it rests on.
fn drop_expired_basis(step: &Step, pane: &Pane, run: &mut AgentRun) {
    let expires = run.identity.binding().and_then(|binding| binding.basis_expires());
    if pane.reads.has_passed(expires)
        && run.identity.decidable_at().is_none()
        && folders::has_read_everything(step.state, pane.name(), run)
        && let Some(binding) = run.identity.binding_mut()
    {
        binding.clear_basis();
    }
}
