//! Gives up on submitted lines that no log has answered, and reports a lost signal if one was a prompt.

use super::turns::IDLE_GRACE;
use super::{folders, signal, switching};
use crate::model::{Activity, Cause, Millis, PaneFact, Rule, Time};
use crate::state::{AgentRun, EARLY, FollowedLog, Pane, SeenTurn, State, Step, TypedLine, WINDOW};

/// A prompt that no log has shown after this long means that the signal is lost.
const LOGGED_WITHIN: Millis = 30_000;

/// When a line that no log has shown is given up. That is soon, if the agent has since said that it finished a turn.
pub(crate) fn give_up_at(run: &AgentRun, line: &TypedLine) -> Time {
    let mut due = line.at + LOGGED_WITHIN;
    if run.status.is(Activity::Finished)
        && let Some(finished_at) = run.status.since()
        && finished_at >= line.at
    {
        due = due.min(finished_at + IDLE_GRACE);
    }
    due.max(line.window_ends_at)
}

/// Forgets the prompts of a bound run that have started a turn in a side conversation, or in a sub-agent's session.
pub(super) fn drop_lines_of_child_sessions(state: &State, pane: &Pane, run: &mut AgentRun) {
    let Some(watch) = state.folder_watch_of(run) else { return };
    // The prompt may be in a session that the agent has named, and that is yet to be bound.
    let Some(bound_log) = state.bound_log(run).filter(|_| !run.identity.has_pending_claim()) else { return };
    // An agent that names its sessions says whether it has such a one. Otherwise it must have worked on the prompt.
    let has_child_open = run.identity.has_child_open();
    let finished_at = run.status.since().filter(|_| run.status.is(Activity::Finished));

    for (_session, log) in state.candidate_logs(watch) {
        if !log.is_sub_agents() {
            continue;
        }
        run.lines.retain(|line| {
            let has_text = |turn: &SeenTurn| turn.prompt.digest == line.submit.digest && turn.at >= line.at - EARLY;
            let is_in_child = line.submit.digest.is_some() && log.unclaimed().iter().any(has_text);
            let is_unlogged = !line.is_answered && bound_log.modified() < line.at;
            // A sub-agent may be given the same text, so the bound log must have been read since the work was done.
            let is_done = finished_at > Some(line.at) && pane.reads.has_passed(finished_at);
            !(is_in_child && is_unlogged && (has_child_open || is_done))
        });
    }
}

/// If the agent has done with a prompt that was heard late, and its log has no turn for that, the turn may have been cut
/// unread. No later turn would show it.
pub(super) fn doubt_unlogged_late_prompts(state: &State, pane: &Pane, run: &mut AgentRun) {
    let is_unlogged = |line: &TypedLine| {
        line.was_heard_late && is_taken_work(pane, run, line) && line.window_ends_at <= pane.reads.checked_until()
    };
    // The agent may say that it is at rest before its records have been read.
    let is_read_at_rest =
        !run.is_at_work() && run.status.since().is_none_or(|since| since <= pane.reads.checked_until());
    let is_done = |line: &TypedLine| is_read_at_rest || run.lines.iter().any(|later| later.at > line.at + WINDOW);
    if run.lines.unanswered().any(|line| is_unlogged(line) && is_done(line))
        && run.identity.is_bound()
        && !may_yet_be_explained(state, pane, run)
    {
        run.messages.note_possible_cut();
    }
}

/// Whether the line is a prompt to a ready agent, or stands in for one where no keys show.
fn is_taken_work(pane: &Pane, run: &AgentRun, line: &TypedLine) -> bool {
    if pane.shows_keys() {
        return is_real_prompt(run, line);
    }
    line.is_for_unseen_enter() && run.status.ready_at().is_some_and(|ready_at| ready_at <= line.at)
}

/// Lines from before the agent was ready went to a picker or a dialog.
fn is_real_prompt(run: &AgentRun, line: &TypedLine) -> bool {
    line.is_prompt() && run.status.ready_at().is_none_or(|ready_at| ready_at <= line.at)
}

pub(super) fn give_up_overdue_lines(step: &mut Step, pane: &Pane, run: &mut AgentRun) {
    let is_overdue = |line: &TypedLine| !line.is_answered && give_up_at(run, line) <= pane.reads.checked_until();
    if !run.lines.iter().any(is_overdue) || may_yet_be_explained(step.state, pane, run) {
        return;
    }
    let overdue: Vec<TypedLine> = run.lines.iter().filter(|line| is_overdue(line)).cloned().collect();

    let first_prompt_at = overdue.iter().filter(|line| is_real_prompt(run, line)).map(|line| line.at).min();
    // The user has been told already why an ambiguous or shared pane shows no turns.
    let is_explained = !run.identity.ambiguous().is_empty() || run.identity.shared().is_some();
    if let Some(typed_at) = first_prompt_at
        && !is_explained
    {
        report_unlogged_prompt(step, pane, run, typed_at);
    }

    // Such an agent names a session only once that has had a prompt.
    let was_emptied = run.names_only_used_sessions() && step.state.bound_log(run).is_some_and(|log| !log.has_turns());
    if was_emptied || overdue.iter().any(|line| may_have_lost_turn_in_outage(step.state, pane, run, line)) {
        run.usage.note_prompt();
        run.messages.note_possible_cut();
    }

    // An unbound pane keeps its lines, which a late birth or a later turn may still need.
    if run.identity.is_bound() {
        run.lines.retain(|line| !overdue.contains(line));
    }
}

/// Whether a line that no log shows may have had a turn, which was written and deleted while no daemon ran.
fn may_have_lost_turn_in_outage(state: &State, pane: &Pane, run: &AgentRun, line: &TypedLine) -> bool {
    let was_taken = run.status.ready_at().is_some() && is_taken_work(pane, run, line);
    let is_blank = state.bound_log(run).is_some_and(|log| !log.has_turns());
    was_taken && is_blank && line.at < state.daemon.last_start()
}

/// Whether some log that could have answered the lines has yet to be weighed.
fn may_yet_be_explained(state: &State, pane: &Pane, run: &AgentRun) -> bool {
    run.identity.decidable_at().is_some()
        || run.identity.has_pending_claim()
        || !folders::has_read_everything(state, pane.name(), run)
        || (!run.is_here() && switching::unseen_switch(state, run).is_some())
}

fn report_unlogged_prompt(step: &mut Step, pane: &Pane, run: &mut AgentRun, typed_at: Time) {
    run.signal.note_unlogged_work();
    // The agent has worked on that prompt and come to rest, so its records were there and have gone.
    let has_worked = pane.shows_keys() && run.status.is_at_rest() && run.status.has_changed_after(typed_at);
    if let Some(log) = step.state.bound_log(run) {
        let has_only_header = log.has_header() && !log.has_turns();
        if has_only_header || has_worked {
            run.messages.note_possible_cut();
        }
    } else if has_worked {
        run.unobserved.note_possible_prompt();
    }
    let agent = signal::describe_agent(run, likeliest_log(step.state, run));
    let why = step.cite(Rule::SignalNoTurn, || [Cause::Pane(pane.name().clone(), PaneFact::Line(typed_at))]);
    signal::lose(step, pane, run, &format!("a prompt was submitted to {agent}, and no log shows a turn for it"), why);
}

/// The bound log, or else the newest candidate that was born since the agent entered its session.
fn likeliest_log<'a>(state: &'a State, run: &AgentRun) -> Option<&'a FollowedLog> {
    if let Some(log) = state.bound_log(run) {
        return Some(log);
    }
    let candidates = state.candidate_logs(state.folder_watch_of(run)?).map(|(_session, log)| log);
    candidates.filter(|log| log.born_since(run.usage.entered_at())).max_by_key(|log| log.born())
}
