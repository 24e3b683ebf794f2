//! Has the driver poll a pane's files while its agent may be entering a session.
//!
//! Nothing shows what becomes of a log before its first read, so that read must not wait for a notification.

use crate::model::{Millis, Request, Time};
use crate::state::{AgentRun, LATE, OUTPUT_REPORTED_EVERY, Pane, Step, TypedLine, WINDOW};

/// Starts polling when the agent may be about to write or open a log that has not been read, and stops it afterwards.
pub(crate) fn update(step: &mut Step, pane: &mut Pane) {
    let Some(run) = pane.active_run() else {
        pane.reads.set_polled_until(None);
        return;
    };
    let until = wanted_until(pane, run).filter(|until| *until > step.now);
    if until != pane.reads.polled_until() {
        step.request(request(pane, run, until.map_or(0, |until| until - step.now)));
        pane.reads.set_polled_until(until);
    }
}

fn wanted_until(pane: &Pane, run: &AgentRun) -> Option<Time> {
    // After a command for an earlier session, only a claim could show which one before the next prompt does.
    let may_show_session = !run.usage.has_switched() || run.identity.claims_no_session();
    let is_opening_session = !run.usage.is_fresh() && !run.identity.is_bound() && may_show_session;
    let opened_at = if run.usage.has_switched() { run.usage.entered_at() } else { run.started() };
    let for_opening = is_opening_session.then_some(opened_at + LATE);
    let for_lines = run.lines.iter().filter_map(|line| wanted_for_line(pane, run, line)).max();
    for_opening.max(for_lines)
}

fn wanted_for_line(pane: &Pane, run: &AgentRun, line: &TypedLine) -> Option<Time> {
    let has_read_a_turn = run.identity.binding().is_some_and(|binding| binding.is_read() && !binding.is_blank());
    if line.is_prompt() || (!pane.shows_keys() && line.is_for_unseen_enter()) {
        return (!has_read_a_turn).then_some(line.at + LATE);
    }
    // An Enter that is no prompt may choose a session in a picker, unless it has answered a dialog of a turn.
    (line.is_switch() || !line.is_answered).then_some(line.at + WINDOW)
}

/// Where no keys show, output is the only sign that the user may be starting a session or switching to one.
pub(crate) fn take_output(step: &mut Step, pane: &Pane) {
    let Some(run) = pane.active_run() else { return };
    let may_claim_another = run.identity.claim().is_some() && !run.turns.is_open();
    let may_begin_first = !run.identity.is_bound() && !run.usage.has_prompt() && run.identity.ambiguous().is_empty();
    let is_polled = pane.reads.polled_until() > Some(step.now);
    if (may_claim_another || may_begin_first) && !is_polled {
        step.request(request(pane, run, OUTPUT_REPORTED_EVERY));
    }
}

fn request(pane: &Pane, run: &AgentRun, span: Millis) -> Request {
    Request::Poll { pane: pane.name().clone(), session: run.session().cloned(), place: run.folder().cloned(), span }
}
