//! Submits a script's prompt: once, when the agent can take it, and only after all earlier ones are done.
//!
//! The text never comes here. The driver keeps it under its ticket, and the pane's host types it.
//! `tracking::sent_turns` finds the turn that it starts.

use super::readiness;
use crate::agents;
use crate::model::sending::{QueuedPrompt, Stage, Stop};
use crate::model::{DecisionKind, Millis, Outcome, PaneState, Request, Rule, Time};
use crate::state::{AgentRun, Pane, ParkStage, Step};

/// A host that found a draft in the agent's input box is asked again after this long.
const RETRY_AFTER: Millis = 500;
/// The host has this long to answer, and then the agent has this long to log the prompt.
const CONFIRM_WITHIN: Millis = 35_000;
/// A command that has started no turn after this long is taken to have done its work.
const COMMAND_WITHIN: Millis = 2_500;
/// An agent that was told to resume, and shows no session for this long, has found none.
const OPENS_WITHIN: Millis = 10_000;
/// An agent that resumes may show its prompt first, and refuse input for this long while it draws the history.
const DRAWS_HISTORY_WITHIN: Millis = 3_000;

/// Queues a prompt. A sender that asks again with the same ticket, as after a restart, queues nothing new.
pub(crate) fn queue(step: &mut Step, pane: &mut Pane, ticket: u64, is_command: bool) {
    let Some(known) = pane.sends.get(ticket) else {
        pane.sends.push(ticket, is_command);
        return;
    };
    // An earlier daemon may have died before it passed the request to type on. Asking twice is safe, because a host
    // types a ticket only once.
    let is_from_earlier_daemon = known.sender_due.is_some();
    let must_ask_again = is_from_earlier_daemon && known.stage == Stage::Typing;
    pane.sends.note_sender_back(ticket);
    if must_ask_again {
        ask_to_type(step, pane, ticket);
    }
}

/// Takes the host's answer to a request to type.
pub(crate) fn take_hosts_answer(step: &Step, pane: &mut Pane, ticket: u64, is_typed: bool, at: Time) {
    let Some(prompt) = pane.sends.get(ticket) else { return };
    let is_expected = match prompt.stage {
        Stage::Typing => true,
        // A host that was asked twice, as across a restart, may decline the first request and obey the second.
        Stage::Waiting { .. } => is_typed,
        Stage::Typed { .. } | Stage::Taken { .. } | Stage::Failed(_) => false,
    };
    if !is_expected {
        return;
    }
    if is_typed {
        let is_prompt = !prompt.is_command;
        let timeout = if is_prompt { CONFIRM_WITHIN } else { COMMAND_WITHIN };
        pane.sends.set_stage(ticket, Stage::Typed { at }, Some(step.now + timeout));
        // The report of its Enter comes next, and may be lost with the host.
        if is_prompt && let Some(run) = pane.active_run_mut() {
            run.usage.note_prompt();
        }
    } else {
        pane.sends.set_stage(ticket, Stage::Waiting { has_draft: true }, Some(step.now + RETRY_AFTER));
    }
}

/// Moves the first prompt in line to its next stage, and goes on to the following one if it fails.
pub(crate) fn advance(step: &mut Step, pane: &mut Pane) {
    if pane.sends.is_empty() {
        return;
    }
    pane.sends.drop_without_sender(step.now);
    if pane.active_run().is_none_or(|run| !run.turns.is_open()) {
        pane.sends.abandon_turns_after(pane.ended_turns.count());
    }

    while let Some(prompt) = pane.sends.first_in_line() {
        let Some(next) = next_stage(pane, prompt, step.now) else { return };
        let ticket = prompt.ticket;
        let has_changed = next != prompt.stage;

        if next == Stage::Typing {
            // A turn that ended before the prompt is typed cannot be the prompt's, however near in time.
            if let Some(run) = pane.run_mut() {
                run.turns.set_unexplained_turn(None);
            }
            ask_to_type(step, pane, ticket);
            pane.sends.set_stage(ticket, next, Some(step.now + CONFIRM_WITHIN));
        } else {
            pane.sends.set_stage(ticket, next, None);
        }
        if has_changed {
            step.request(pane.show_request());
        }

        let Stage::Failed(reason) = next else { return };
        step.decide(pane.name(), DecisionKind::SendFailed { reason }, Rule::SendStopped);
    }
}

/// `None` if the prompt stays as it is.
fn next_stage(pane: &Pane, prompt: &QueuedPrompt, now: Time) -> Option<Stage> {
    if matches!(prompt.stage, Stage::Taken { .. } | Stage::Failed(_)) {
        return None;
    }
    if matches!(prompt.stage, Stage::Waiting { .. }) && is_held_by_parking(pane) {
        return Some(Stage::Waiting { has_draft: false });
    }
    let is_due = prompt.due.is_none_or(|due| due <= now);
    let stop = reason_to_stop(pane, prompt);

    // A command need not start a turn, and may end the agent.
    let is_typed_command = prompt.is_command && matches!(prompt.stage, Stage::Typed { .. });
    if is_typed_command && matches!(stop, None | Some(Stop::Gone)) {
        return is_due.then_some(Stage::Taken { seq: None });
    }
    if let Some(stop) = stop {
        return Some(Stage::Failed(stop));
    }
    if !is_due {
        return None;
    }
    if !matches!(prompt.stage, Stage::Waiting { .. }) {
        return Some(Stage::Failed(Stop::Unconfirmed));
    }
    let may_type =
        pane.active_run().is_some_and(|run| takes_input(pane, run)) && keys_at_risk_until(pane, now).is_none();
    Some(if may_type { Stage::Typing } else { Stage::Waiting { has_draft: false } })
}

/// From the order to park until the verdict on waking, a prompt waits, unless the waking agent shows a dialog.
fn is_held_by_parking(pane: &Pane) -> bool {
    match pane.parking.stage() {
        _ if pane.is_closed() => false,
        ParkStage::Ordered { .. } | ParkStage::Ending { .. } => true,
        ParkStage::Waking => pane.state() != PaneState::Blocked,
        _ => pane.is_parked(),
    }
}

fn reason_to_stop(pane: &Pane, prompt: &QueuedPrompt) -> Option<Stop> {
    let Some(run) = pane.active_run() else { return Some(Stop::Gone) };
    // Once the host may have typed the prompt, a dialog can be that very prompt's, heard of before the host's report.
    let is_untyped = matches!(prompt.stage, Stage::Waiting { .. });
    if is_untyped && pane.state() == PaneState::Blocked && !pane.may_be_slow_to_start() {
        return Some(Stop::Blocked);
    }
    run.signal.is_lost().then_some(Stop::SignalLost)
}

fn takes_input(pane: &Pane, run: &AgentRun) -> bool {
    run.is_here() && run.is_ready() && !run.status.is_busy() && pane.state() == PaneState::Idle
}

/// Until when an agent that is ready and idle may throw typed keys away, or give them to a dialog.
pub(crate) fn keys_at_risk_until(pane: &Pane, now: Time) -> Option<Time> {
    let run = pane.active_run()?;
    opening_until(run).max(recovering_until(pane, run)).filter(|until| *until > now)
}

fn recovering_until(pane: &Pane, run: &AgentRun) -> Option<Time> {
    let end = pane.ended_turns.latest().filter(|end| end.outcome == Outcome::Interrupted)?;
    Some(end.at + agents::profile(run.agent())?.recovers_from_interrupt_within()?)
}

/// Until when the agent may still open a dialog, or the session that it was told to resume.
fn opening_until(run: &AgentRun) -> Option<Time> {
    let may_be_opening_session = !run.usage.is_fresh() && run.identity.claims_no_session();
    let may_be_drawing_history = !run.usage.is_fresh() && run.shows_work_only_on_screen();
    if may_be_opening_session {
        Some(run.status.ready_at()? + OPENS_WITHIN)
    } else if may_be_drawing_history {
        Some(run.status.ready_at()? + DRAWS_HISTORY_WITHIN)
    } else {
        readiness::settled_at(run)
    }
}

fn ask_to_type(step: &mut Step, pane: &Pane, ticket: u64) {
    if let Some(request) = request_to_type(pane, ticket) {
        step.request(request);
    }
}

/// The request that the pane's host has yet to answer, if it is still safe to obey.
pub(crate) fn unanswered_request(pane: &Pane) -> Option<Request> {
    let prompt = pane.sends.all().iter().find(|prompt| prompt.stage == Stage::Typing && prompt.sender_due.is_none())?;
    request_to_type(pane, prompt.ticket)
}

fn request_to_type(pane: &Pane, ticket: u64) -> Option<Request> {
    let run = pane.active_run()?;
    if !takes_input(pane, run) {
        return None;
    }
    Some(Request::Type {
        holder: pane.host.holder().clone(),
        agent: run.agent(),
        ticket,
        takes_paste: run.takes_paste(),
    })
}
