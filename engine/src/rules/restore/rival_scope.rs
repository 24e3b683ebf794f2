//! Decides where to look for a rival, which is another session that may have been this run's.
//!
//! A binding is only as recent as the evidence for it. Where the agent could have gone elsewhere unseen, the binding
//! counts as proven only if the store has nowhere else that it could have gone. `lifecycle::rival_search` does the
//! search.

use crate::model::{Evidence, Time};
use crate::state::{AgentRun, EARLY, LATE, RivalScope, TypedLine, WINDOW};

pub(crate) fn search_while_running(run: &mut AgentRun, shows_keys: bool) {
    if !run.is_retired() && !run.rivals.is_searching() {
        run.rivals.want_search(scope_of_evidence(run, shows_keys));
    }
}

/// Another session of the run's directory has been seen. Where any such is a rival, no search is needed.
pub(crate) fn note_other_session(run: &mut AgentRun, shows_keys: bool) {
    if !run.rivals.is_searching() && scope_of_evidence(run, shows_keys) == Some(RivalScope::every_session()) {
        run.rivals.note_found();
    }
}

/// Makes the search that would follow the agent's end now, while its result can still keep the agent from being ended.
pub(crate) fn search_before_parking(run: &mut AgentRun) {
    let shows_keys = true;
    if !run.rivals.is_searching() {
        let scopes = [scope_of_evidence(run, shows_keys), scope_of_last_moments(run, shows_keys, None)];
        run.rivals.want_search(scopes.into_iter().flatten().reduce(RivalScope::union));
    }
}

/// Call this as the agent ends, before its last lines are forgotten.
///
/// The agent had ended by `ended_by`. If its last moments were not observed, `watched_until` is when it last was.
pub(crate) fn search_after_end(run: &mut AgentRun, shows_keys: bool, watched_until: Option<Time>, ended_by: Time) {
    let scopes = [scope_of_evidence(run, shows_keys), scope_of_last_moments(run, shows_keys, watched_until)];
    let scope = scopes.into_iter().flatten().reduce(RivalScope::union);
    // An agent on a shared server may write its session's first record a moment after its own end.
    let last_birth = if run.unobserved.may_outlive_host() { Time::NEVER } else { ended_by + WINDOW };
    run.rivals.want_final_search(scope.map(|scope| scope.born_by(last_birth)));
}

/// Where the evidence leaves room for a rival even while the pane is watched.
fn scope_of_evidence(run: &AgentRun, shows_keys: bool) -> Option<RivalScope> {
    let Some(binding) = run.identity.binding() else {
        let may_have_left_fallback = run.identity.fallback().is_some() && run.unobserved.has_missed_keys();
        return may_have_left_fallback.then(RivalScope::every_session);
    };
    // The log says that the session has moved, and the process has not named where to.
    if let Some(named_at) = binding.successor().and_then(|successor| successor.named_at) {
        return Some(RivalScope::active_since(named_at - WINDOW));
    }
    // If the binding rests on a prompt or less, then the process's claim is out of date.
    if binding.evidence() == Evidence::Manual || (run.identity.has_clear_claim() && binding.is_named()) {
        return None;
    }
    let has_unseen_keys = run.unobserved.has_missed_keys() || !shows_keys;
    if has_unseen_keys && run.can_switch() {
        // Opening an earlier session writes nothing, so no date rules one out.
        return Some(RivalScope::every_session());
    }
    if run.is_untouched() {
        return None;
    }
    match binding.evidence() {
        Evidence::Birth => Some(RivalScope::active_since(run.usage.entered_at() - EARLY)),
        Evidence::Prompt => {
            // Somebody else may have typed the same text, while this pane's own turn was slow to show.
            let typed_at = binding.last_match().unwrap_or(run.messages.last_turn_since());
            Some(RivalScope::active_since(typed_at - EARLY).born_by(typed_at + 2 * LATE))
        }
        // A guess is never `OK` anyway, and the others name the session.
        Evidence::Late | Evidence::Enter | Evidence::Assigned | Evidence::Process | Evidence::Manual => None,
    }
}

/// Where the agent may have gone just before it ended.
fn scope_of_last_moments(run: &AgentRun, shows_keys: bool, watched_until: Option<Time>) -> Option<RivalScope> {
    if !run.can_switch() && run.binding_at_stake().is_some() {
        return None;
    }
    // The last keys are lost with their host, and nothing else shows that a blank agent which makes no claims was blank.
    let has_no_witness = if shows_keys {
        watched_until.is_some() && run.identity.claim().is_none() && run.is_untouched()
    } else {
        run.unobserved.was_unwatched()
    };
    if has_no_witness && run.can_switch() {
        // It may have gone back to a session, which writes nothing. Older ones than its start are too unlikely to
        // count.
        return Some(RivalScope::active_since(run.started() - EARLY).including_held());
    }
    // A log that is misdated seems to answer a prompt, which leaves a command line as the only evidence.
    let is_only_assigned = run.identity.evidence() == Some(Evidence::Assigned);
    let is_stray = |line: &&TypedLine| !line.is_answered || (is_only_assigned && line.is_prompt());
    let stray_line_at = run.lines.iter().find(is_stray).map(|line| line.at);
    let switched_at = run.identity.fallback().is_some().then_some(run.usage.entered_at());
    let keys_missed_since = if run.identity.has_clear_claim() { None } else { run.unobserved.host_lost_at() };
    let since = [watched_until, stray_line_at, switched_at, keys_missed_since].into_iter().flatten().min()?;
    Some(RivalScope::active_since(since - WINDOW))
}
