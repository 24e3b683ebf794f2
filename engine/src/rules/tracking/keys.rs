//! Remembers each submitted line until a turn is matched to it. Where keys are not shown, the agent's status stands in.

use super::launch;
use super::matching::align_as_of;
use super::second_writer;
use super::sent_turns::{self, SentTurn};
use crate::model::{Activity, Millis, Submit, Time};
use crate::state::{AgentRun, EARLY, Pane, SeenTurn, State, Step, TypedLine, WINDOW};

/// An agent may log a turn this long before it draws its spinner.
const DRAWN_WITHIN: Millis = 500;

/// The user, or a script, has pressed Enter at `at`.
pub(crate) fn take_submit(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, submit: Submit, at: Time) {
    if pane.sends.typed_at(at).is_none() {
        pane.focus.note_enter(at);
    }
    // A sent prompt went to an agent at rest, so a dialog that seems as old as the prompt is one that it caused.
    let answers_dialog = run.status.was_blocked_at(at) && pane.sends.typed_at(at).is_none();
    if answers_dialog {
        // The dialog may have closed unseen. The log will then show this text, so the line is kept to explain it.
        let may_be_prompt = submit.is_prompt() && submit.plain;
        // No daemon could have seen the dialog close, so a command from an outage may have been carried out.
        let may_be_switch = submit.switch.is_some() && at < step.state.daemon.last_start();
        if (may_be_prompt || may_be_switch) && !run.lines.is_full() {
            run.lines.push(TypedLine { submit, at, window_ends_at: at, is_answered: true, was_heard_late: false });
        }
        return;
    }

    run.usage.note_submit();
    if submit.is_prompt() {
        run.usage.note_prompt();
        // The open turn may be over already, in which case this prompt neither steers it nor is queued behind it.
        if run.turns.is_open() {
            run.messages.copy.expect_unawaited_turn();
        }
        // The prompt's turn may have been written and cut already.
        if step.state.bound_log(run).is_some_and(|log| log.is_lost()) {
            run.messages.note_possible_cut();
        }
    }

    let window_ends_at = (at + WINDOW).max(step.now) + 1;
    let was_heard_late = is_heard_late(step.state, at);
    let line = TypedLine { submit, at, window_ends_at, is_answered: run.turns.is_open(), was_heard_late };
    if let Some(turn) = run.turns.take_unexplained_turn()
        && explains(&line, &turn, step.now)
    {
        note_late_key(step, pane, run, &line, &turn);
        return;
    }
    run.lines.push(line);
    // An agent may make its log anew for a new prompt.
    if let Some(log) = step.state.bound_log_mut(run) {
        log.renew_retries(step.now);
    }
}

/// Whether no daemon was reading at `at`, because none ran or the present one was frozen.
fn is_heard_late(state: &State, at: Time) -> bool {
    state.daemon.was_away_at(at) || state.now() - at > WINDOW
}

fn explains(line: &TypedLine, turn: &SeenTurn, now: Time) -> bool {
    !align_as_of(std::slice::from_ref(line), std::slice::from_ref(turn), false, now).is_empty()
}

/// The line's report has come after its turn was announced.
fn note_late_key(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, line: &TypedLine, turn: &SeenTurn) {
    run.turns.mark_open_turn_as_own();
    if let Some(binding) = run.identity.binding_mut() {
        binding.note_turn();
    }
    second_writer::note_last_writer(run, false);
    launch::take_late_key(step, pane, run, line);
    let sent_turn = SentTurn::new(line, turn, 0, pane.shows_keys());
    let position = step.state.bound_log(run).and_then(|log| sent_turn.position(run, log));
    let seq = if run.turns.is_open() { pane.ended_turns.next_seq() } else { pane.ended_turns.count() };
    sent_turns::note_taken(step, pane, &sent_turn, position, seq);
}

/// The agent has said what it is doing.
pub(crate) fn take_activity(state: &State, pane: &Pane, run: &mut AgentRun, activity: Activity, at: Time) {
    let activity = match activity {
        // For turns, a command in the background changes nothing.
        Activity::Background => Activity::Idle,
        // How the turn ended is taken from the log.
        Activity::Failed => Activity::Finished,
        other => other,
    };
    let sets_to_work = run.status.is_at_rest() && activity == Activity::Working;
    if sets_to_work && !pane.shows_keys() && !is_work_explained(run, at) {
        run.lines.push(TypedLine { was_heard_late: is_heard_late(state, at), ..TypedLine::for_unseen_enter(at) });
    }
    // The agent has had a prompt, even if no Enter was reported.
    if activity == Activity::Finished && !run.identity.is_bound() {
        run.unobserved.note_possible_prompt();
    }
    let was_at_work = run.status.is_at_work();
    run.status.note_activity(activity, at);
    // A turn that is interrupted before any output may leave no end in the log.
    if was_at_work && !run.status.is_at_work() {
        run.messages.copy.note_turn_end();
    }
}

/// The output of an agent that has no status looks as if it has set to work. That says only when a line may have been
/// submitted, and means nothing unless some log has a turn to match.
pub(crate) fn take_shown_work(run: &mut AgentRun, at: Time) {
    let entered_at = at - DRAWN_WITHIN;
    if run.shows_work_only_on_screen() && !run.lines.awaits_turn() && !is_work_explained(run, entered_at) {
        run.lines.push(TypedLine::for_unseen_enter(entered_at));
    }
}

/// Whether a known turn, or a recent line, accounts for work that began at `at`.
fn is_work_explained(run: &AgentRun, at: Time) -> bool {
    run.turns.is_open()
        || run.turns.unexplained_turn().is_some_and(|turn| turn.at >= at - EARLY)
        || run.lines.unanswered().any(|line| line.window_ends_at > at)
}
