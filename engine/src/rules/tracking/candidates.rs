//! Which of the sessions that no pane is bound to may be a given run's.

use std::borrow::Cow;

use crate::model::{Exclusion, SessionId};
use crate::state::{AgentRun, EARLY, FollowedLog, SeenTurn, State};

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
        // Comparing the texts is only a shortcut for comparing the paths.
        Some(cwd) if cwd != run.cwd() && cwd.path() != run.cwd().path() => Err(Exclusion::OtherDirectory(cwd.clone())),
        _ => Ok(()),
    }
}

/// A session's unclaimed turns. While it has had none, its birth stands in for the first.
pub(super) fn turns_or_birth(log: &FollowedLog) -> Cow<'_, [SeenTurn]> {
    if let Some(born) = log.born()
        && !log.has_turns()
        && (log.has_header() || log.saved().is_some())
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
    let outage = (state.daemon.last_outage() - EARLY).max(run.usage.entered_at())..=state.daemon.last_start();
    state
        .candidate_logs(watch)
        .any(|(session, log)| could_own(run, session, log) && log.born().is_some_and(|born| outage.contains(&born)))
}

/// Whether a session that may be this run's is in mid-turn, even if another pane has guessed it to be its own.
pub(crate) fn has_busy_candidate(state: &State, run: &AgentRun) -> bool {
    if run.is_untouched() {
        return false;
    }
    state.logs.iter().any(|(session, log)| {
        let is_busy = log.may_be_in_turn() && log.active() >= run.started() - EARLY;
        let is_free = state.owner_of(session).is_none_or(|owner| owner.evidence.is_guess());
        is_busy && is_free && run.folder() == Some(log.folder()) && could_own(run, session, log)
    })
}
