//! Which of the sessions that no pane is bound to may be a given run's.

use std::borrow::Cow;

use crate::agents::{self, Agent};
use crate::model::{Digest, Exclusion, Location, SessionId, Time};
use crate::state::{AgentRun, EARLY, FollowedLog, SeenTurn, State, TypedLine};

/// Whether the session is in the run's directory, or is one that its process has open. A sub-agent's never is.
pub(super) fn could_own(run: &AgentRun, session: &SessionId, log: &FollowedLog) -> bool {
    check_ownership(run, session, log).is_ok()
}

/// Like [`could_own`], and says why not.
pub(super) fn check_ownership(run: &AgentRun, session: &SessionId, log: &FollowedLog) -> Result<(), Exclusion> {
    if log.is_sub_agents() {
        return Err(Exclusion::SubAgent);
    }
    if let Some(claim) = run.identity.claim()
        && !claim.others.is_empty()
    {
        let is_open = claim.others.contains(session) || claim.session.as_ref() == Some(session);
        return if is_open { Ok(()) } else { Err(Exclusion::NotOpen) };
    }
    match log.cwd() {
        Some(cwd) if !is_runs_directory(run, cwd) => Err(Exclusion::OtherDirectory(cwd.clone())),
        _ => Ok(()),
    }
}

fn is_runs_directory(run: &AgentRun, directory: &Location) -> bool {
    if run.launch.makes_worktree() && !run.launch.has_moved() && run.keeps_directory_in_session() {
        return is_agents_worktree(run, directory);
    }
    // Comparing the texts is only a shortcut for comparing the paths.
    directory == run.cwd() || directory.path() == run.cwd().path()
}

/// Whether the run's agent would make a worktree of its directory there.
fn is_agents_worktree(run: &AgentRun, directory: &Location) -> bool {
    let is_worktree = |agent: &dyn Agent| agent.is_worktree_of(directory.path(), run.cwd().path(), run.home().path());
    agents::profile(run.agent()).is_some_and(is_worktree)
}

/// Whether a command or a picker may have taken the run to this session, although it is in another directory.
pub(super) fn could_have_moved_to(run: &AgentRun, log: &FollowedLog) -> bool {
    // A new session leaves the directory only for a worktree, unless the command itself made it, as `/cd` does.
    // A picker at the start may fork one from anywhere.
    let first_prompt = run.lines.iter().find(|line| !line.is_command() && line.at >= run.usage.entered_at());
    let is_born_after_prompt = first_prompt.is_some_and(|line| log.born_since(line.at));
    let is_new = run.usage.is_fresh() || (run.usage.has_switched() && is_born_after_prompt);
    let is_in_reach = !is_new || log.cwd().is_some_and(|cwd| is_agents_worktree(run, cwd));
    let may_have_picked = !run.identity.is_bound() && !run.usage.is_first_and_fresh() && is_in_reach;
    let may_have_switched = may_have_picked || run.lines.iter().any(TypedLine::is_command);
    run.keeps_directory_in_session() && may_have_switched && run.identity.claim().is_none() && !log.is_sub_agents()
}

/// A session's unclaimed turns. While it has had none, its birth stands in for the first.
pub(super) fn turns_or_birth(log: &FollowedLog) -> Cow<'_, [SeenTurn]> {
    if let Some(born) = log.born()
        && !log.has_turns()
        && (log.has_header() || (log.saved().is_some() && log.cursor().is_none()))
    {
        return Cow::Owned(vec![SeenTurn { at: born, is_dated: true, born: Some(born), ..SeenTurn::default() }]);
    }
    Cow::Borrowed(log.unclaimed())
}

/// Whether a session that could be this unbound run's was created while the daemon was down.
///
/// The holder may have died before it could report that prompt.
pub(crate) fn may_have_begun_unseen(state: &State, run: &AgentRun) -> bool {
    let Some(watch) = state.folder_watch_of(run) else { return false };
    if run.identity.is_bound() {
        return false;
    }
    let outage = (state.daemon.watched_until() - EARLY).max(run.usage.entered_at())..=state.daemon.last_start();
    state.candidate_logs(watch).any(|(session, log)| {
        let Some(born) = log.born() else { return false };
        // The last daemon may have been too slow to see the birth, as when the machine was suspended.
        let was_missed = log.born_since(run.usage.entered_at())
            && born < state.daemon.last_start()
            && log.first_read_at() >= Some(state.daemon.last_start());
        could_own(run, session, log) && (outage.contains(&born) || was_missed)
    })
}

/// Whether a session that this unbound run may have created is in mid-turn.
pub(crate) fn has_busy_newborn(state: &State, run: &AgentRun) -> bool {
    let Some(watch) = state.folder_watch_of(run).filter(|_| run.identity.claim().is_none()) else { return false };
    state.candidate_logs(watch).any(|(session, log)| {
        log.born_since(run.usage.entered_at()) && log.may_be_in_turn() && could_own(run, session, log)
    })
}

/// Whether a session that could be the run's was born with this prompt after `typed_at`.
pub(super) fn has_newborn_with_prompt(state: &State, run: &AgentRun, prompt: &Digest, typed_at: Time) -> bool {
    let Some(watch) = state.folder_watch_of(run) else { return false };
    state.candidate_logs(watch).any(|(session, log)| {
        let has_prompt = log.unclaimed().first().is_some_and(|turn| turn.prompt.digest.as_ref() == Some(prompt));
        has_prompt && log.born_since(typed_at) && could_own(run, session, log)
    })
}

pub(super) fn has_candidate_with_turns(state: &State, run: &AgentRun) -> bool {
    let Some(watch) = state.folder_watch_of(run) else { return false };
    state
        .candidate_logs(watch)
        .any(|(session, log)| log.has_header() && log.has_turns() && could_own(run, session, log))
}

/// Whether a session that may be this run's is in mid-turn, even if another pane has guessed it to be its own.
pub(crate) fn has_busy_candidate(state: &State, run: &AgentRun) -> bool {
    if run.is_untouched() {
        return false;
    }
    state.logs.iter().any(|(session, log)| {
        let is_busy = log.may_be_in_turn() && log.active() >= run.started() - EARLY;
        let is_free = state.owner_of(session).is_none_or(|owner| owner.evidence.is_guess());
        // Its owner may have opened the session in the middle of that turn.
        let owner = log.owner().and_then(|name| state.active_run_in(name));
        let is_owners_turn = owner.is_none_or(|owner| owner.turns.open_turn().is_some_and(|turn| turn.is_own));
        let is_second_writers = run.can_switch() && !is_owners_turn;
        let was_tied = run.identity.ambiguous().contains(session);
        is_busy
            && (is_free || is_second_writers || was_tied)
            && run.folder() == Some(log.folder())
            && could_own(run, session, log)
    })
}
