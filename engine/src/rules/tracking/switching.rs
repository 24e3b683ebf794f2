//! Follows an agent out of a session by the user's command, such as `/new`, where its process will not say so.

use super::{bindings, folders, reasons, turns};
use crate::model::{Activity, Key, Report, Rule, Switch, Time};
use crate::state::{AgentRun, Binding, FILE_CLOCK_LAG, Fallback, Pane, State, Step};

/// Whether the process's claim will show such a switch. One to a session that it has open already leaves no trace
/// there.
fn will_claim_show(run: &AgentRun, switch: Switch) -> bool {
    let Some(claim) = run.identity.claim() else { return false };
    claim.session.is_some() && (claim.others.is_empty() || switch == Switch::ToEmpty)
}

/// Whether the pane's next report must wait, because it leaves a session that has not been read to its end.
pub(crate) fn must_read_before_switch(step: &Step, pane: &mut Pane) -> bool {
    let due = pane.inbox.read_before_switch().unwrap_or(step.now + 1);
    let must_read = match (next_switch(pane), pane.active_run()) {
        (Some(switch), Some(run)) if may_have_unread_turn(run, switch) => {
            pane.reads.checked_until() < due
                || run.identity.decidable_at().is_some()
                || !folders::has_read_everything(step.state, pane.name(), run)
        }
        _ => false,
    };
    pane.inbox.set_read_before_switch(must_read.then_some(due));
    must_read
}

/// The switch that the pane's next report asks for.
fn next_switch(pane: &Pane) -> Option<Switch> {
    match &pane.inbox.waiting().next()?.report {
        Report::Key(Key::Submit(submit)) => submit.switch,
        _ => None,
    }
}

fn may_have_unread_turn(run: &AgentRun, switch: Switch) -> bool {
    let leaves_by_key = !will_claim_show(run, switch) && !run.identity.claims_no_session();
    leaves_by_key && (run.turns.is_open() || !run.lines.is_empty())
}

/// The user has asked for another session. Where no claim will say which, the command still ends the present binding.
pub(crate) fn take_command(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, switch: Switch) {
    if !run.can_switch() {
        if switch == Switch::ToEmpty {
            run.messages.note_cleared_in_place();
        }
        return;
    }
    // In mid-turn the command may be refused. If it is not, the next prompt shows that.
    let is_in_turn = run.turns.open_turn().is_some_and(|turn| turn.is_own) || run.status.is(Activity::Working);
    if !will_claim_show(run, switch) && !is_in_turn && !is_next_prompt_in_bound_log(step.state, pane, run) {
        leave_on_command(step, pane, run, switch);
    }
}

/// After an outage the log is read before the keys are applied, so it may show that a switch was cancelled or undone.
fn is_next_prompt_in_bound_log(state: &State, pane: &Pane, run: &AgentRun) -> bool {
    let Some(log) = state.bound_log(run) else { return false };
    for event in pane.inbox.waiting() {
        if let Report::Key(Key::Submit(submit)) = &event.report
            && submit.is_prompt()
        {
            let is_last_turn = log.last_turn().is_some_and(|turn| turn.has_prompt(submit));
            return is_last_turn && log.active() >= event.at - FILE_CLOCK_LAG;
        }
    }
    false
}

/// A switch that the user asked for, that was not acted on then, and that no claim is going to show.
///
/// Either the agent has ended since, or the turn that seemed to stand in the way was already over.
pub(crate) fn unseen_switch(state: &State, run: &AgentRun) -> Option<Switch> {
    let command = run.lines.iter().rfind(|line| line.is_switch())?;
    let switch = command.submit.switch?;
    if run.turns.is_open() || !run.can_switch() {
        return None;
    }
    let may_yet_be_shown = will_claim_show(run, switch) || run.identity.has_pending_claim() || !run.identity.is_bound();
    if run.is_here() && may_yet_be_shown {
        return None;
    }
    let has_left = run.identity.binding().is_none_or(|binding| was_left_at(state, binding, switch, command.at));
    has_left.then_some(switch)
}

fn was_left_at(state: &State, binding: &Binding, switch: Switch, command_at: Time) -> bool {
    // A session that the agent named after the command is where the command led, unless it is empty and an earlier one
    // was asked for.
    let was_named_after = binding.since() >= command_at && binding.is_named() && !binding.has_had_turn();
    let is_destination = was_named_after && !(switch == Switch::ToEarlier && binding.is_blank());
    let has_been_active_since = state.logs.get(binding.session()).is_some_and(|log| log.active() > command_at);
    !is_destination && !has_been_active_since
}

pub(crate) fn take_unseen_switch(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, switch: Switch) {
    // If a `/new` was cancelled, the agent is wherever a `/resume` before it has led.
    let has_asked_for_earlier = run.lines.iter().any(|line| line.submit.switch == Some(Switch::ToEarlier));
    run.lines.mark_all_unanswered();
    leave_on_command(step, pane, run, switch);
    if has_asked_for_earlier && switch == Switch::ToEmpty && !run.is_here() {
        run.identity.note_possible_switch();
    }
    // The last claim of an agent that has ended is from before the switch.
    if !run.is_here() {
        run.identity.forget_claim();
    }
}

/// The user may have cancelled the command, so the session stays the one to restore until another is shown.
pub(super) fn leave_on_command(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, switch: Switch) {
    turns::abandon_turn(step, pane, run);
    let doubt = run.identity_doubt();
    let fallback = match run.binding_at_stake() {
        Some(binding) => Some(Fallback { session: binding.session().clone(), evidence: binding.evidence(), doubt }),
        None => run.identity.fallback().map(|earlier| Fallback { doubt, ..earlier.clone() }),
    };
    let had_work = !run.is_untouched();
    let messages = run.messages.clone();

    leave(step, pane, run, switch);
    if fallback.is_some() {
        run.identity.set_fallback(fallback);
        run.messages = messages;
        run.messages.note_agent_gone();
        run.messages.want_fresh_count();
    } else if had_work {
        // That work is in an unknown session, which the agent may still be in.
        run.usage.note_prompt();
    }
}

/// The agent has left its session for one that is not known yet.
pub(super) fn leave(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, switch: Switch) {
    turns::abandon_turn(step, pane, run);
    let command = run.lines.iter().rfind(|line| line.is_switch());
    let why = step.cite(Rule::UnbindOnLeaving, || command.map(|line| reasons::line(pane.name(), line)));
    // The process has said so itself, so the command was not cancelled.
    if run.identity.claims_no_session() {
        step.state.released.add(run, step.now);
    }
    bindings::withdraw(step, pane, run, "its agent has left that conversation", why);
    run.start_over(step.now);
    let may_have_submitted = !pane.shows_keys() || !run.lines.is_empty();
    run.usage.note_destination(switch, may_have_submitted);
    run.identity.take_shared();
    run.identity.clear_ambiguous();
}
