//! Learns from a running agent what its command line does not say: which word was the prompt, and where it works.

use super::folders;
use crate::model::{Amendment, Location, Request};
use crate::state::{AgentRun, FollowedLog, Pane, SeenTurn, State, Step, TypedLine};

/// The request that has the driver keep what is known of the run's launch.
pub(crate) fn amend_request(pane: &Pane, run: &AgentRun) -> Request {
    Request::Amend(Box::new(Amendment {
        holder: pane.host.holder().clone(),
        agent: run.agent(),
        session: run.session().cloned(),
        prompt: run.launch.prompt().clone(),
        moved_to: run.launch.has_moved().then(|| run.cwd().clone()),
    }))
}

/// A turn of the run's has begun. `line` is the one that started it, if any did.
pub(super) fn take_turn(step: &mut Step, pane: &Pane, run: &mut AgentRun, turn: &SeenTurn, line: Option<&TypedLine>) {
    if turn.prompt.automatic {
        return;
    }
    // A host reports the command line's last word as a line, at the time of the launch.
    let typed_line = line.filter(|line| line.at > run.started());
    if run.launch.has_seen_turn() || typed_line.is_some_and(|line| line.is_prompt() || line.is_command()) {
        run.launch.note_typed_turn();
        return;
    }
    let shows_every_key = pane.shows_keys() && !run.unobserved.has_missed_keys();
    run.launch.note_first_turn(&turn.prompt, shows_every_key && typed_line.is_none());
    step.request(amend_request(pane, run));
}

/// The line that started the latest turn has been reported after that turn.
pub(super) fn take_late_key(step: &mut Step, pane: &Pane, run: &mut AgentRun, line: &TypedLine) {
    if run.launch.is_at_first_turn() && (line.is_prompt() || line.is_command()) {
        run.launch.note_late_key();
        step.request(amend_request(pane, run));
    }
}

/// On the first read of a bound log. The turn that the launch started may be history if the pane was not watched then.
pub(super) fn take_history(step: &mut Step, pane: &Pane, run: &mut AgentRun, log: &FollowedLog) {
    let was_unwatched = run.unobserved.has_missed_keys() || run.unobserved.has_damaged_record();
    if was_unwatched && !run.launch.has_seen_turn() && run.launch.prompt().digests.is_empty() {
        run.launch.note_earlier_prompts(log.unclaimed().iter().map(|turn| &turn.prompt));
        step.request(amend_request(pane, run));
    }
}

pub(super) fn advance(step: &mut Step, pane: &Pane, run: &mut AgentRun) {
    if run.launch.awaits_prompt()
        && let Some(digest) = step.state.bound_log(run).and_then(|log| log.last_turn()?.prompt())
    {
        run.launch.note_first_prompt(digest.clone());
        step.request(amend_request(pane, run));
    }
    follow_directory(step, pane, run);
}

fn follow_directory(step: &mut Step, pane: &Pane, run: &mut AgentRun) {
    let Some(directory) = reported_directory(step.state, run) else { return };
    // The host may have first seen the process when that had already entered its worktree.
    let has_entered_worktree = run.launch.makes_worktree() && !run.launch.has_moved();
    let is_same = directory == run.cwd() || directory.path() == run.cwd().path();
    if is_same && !has_entered_worktree {
        return;
    }

    let directory = directory.clone();
    if run.folder_in(&directory).as_ref() != run.folder() {
        folders::leave(step, pane.name(), run);
    }
    run.move_to(directory);
    // The command that has led here makes some agents fork their session. This one has named the same session again.
    if !run.keeps_directory_in_session() && run.identity.is_bound() && !run.identity.has_pending_claim() {
        run.lines.retain(|line| !line.is_switch());
    }
    folders::join(step, pane.name(), run);
    step.request(amend_request(pane, run));
}

/// Where the agent says that it works. Neither source follows a tool's `cd`.
fn reported_directory<'a>(state: &'a State, run: &'a AgentRun) -> Option<&'a Location> {
    if run.keeps_directory_in_session() { state.bound_log(run)?.cwd() } else { run.identity.claim()?.cwd.as_ref() }
}
