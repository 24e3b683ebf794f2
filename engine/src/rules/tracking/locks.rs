//! Tells which session an agent's terminal shows from the locks that its process holds.
//!
//! That is the latest one with a log. A lock without a log is a new session's, or that of a helper which the agent runs
//! for itself, such as a reviewer of approvals. Nothing in the lock tells the two apart.

use super::{claims, switching};
use crate::model::{Claim, Ignored, LockKind, Process, SessionLock, Switch};
use crate::state::{AgentRun, FILE_CLOCK_LAG, Pane, Step};

/// `locks` has the latest first.
pub(crate) fn take_locks(
    step: &mut Step,
    pane: &mut Pane,
    run: &mut AgentRun,
    process: Process,
    locks: &[SessionLock],
) {
    if !claims::is_from_this_agent(run, process) {
        return step.ignore(Ignored::OtherProcess);
    }
    run.identity.set_child_open(locks.iter().any(|lock| lock.kind == LockKind::Child));

    let shown = new_session(run, locks).or_else(|| latest_logged(locks)).or_else(|| first_session(run, locks));
    if let Some(shown) = shown {
        let others = locks.iter().filter(|lock| lock.kind == LockKind::Main && lock.session != shown.session);
        let others = others.map(|lock| lock.session.clone()).collect();
        let session = Some(shown.session.clone());
        let claim = Claim { process, session, others, cwd: None, activity: None, version: None };
        claims::take_claim(step, pane, run, claim);
    } else if has_let_go(run, locks) {
        // The agent may be in a new session. Until that has a log, the earlier one is the one to restore.
        run.identity.forget_claim();
        switching::leave_on_command(step, pane, run, Switch::ToEmpty);
    }
}

fn latest_logged(locks: &[SessionLock]) -> Option<&SessionLock> {
    locks.iter().find(|lock| lock.kind == LockKind::Main)
}

/// The locks without a log that are later than any with one, the latest first.
fn latest_unlogged(locks: &[SessionLock]) -> impl DoubleEndedIterator<Item = &SessionLock> {
    let end = locks.iter().position(|lock| lock.kind == LockKind::Main).unwrap_or(locks.len());
    locks[..end].iter().filter(|lock| lock.kind == LockKind::Unlogged)
}

/// The lock of a session that the user has asked for, and that has had no prompt.
fn new_session<'a>(run: &AgentRun, locks: &'a [SessionLock]) -> Option<&'a SessionLock> {
    let last_command = run.lines.iter().rfind(|line| line.is_command() || line.is_prompt());
    if let Some(command) = last_command
        && command.submit.switch == Some(Switch::ToEmpty)
        && let Some(first_since) = latest_unlogged(locks)
            .rfind(|lock| lock.created.is_some_and(|created| created >= command.at - FILE_CLOCK_LAG))
    {
        return Some(first_since);
    }

    // The agent stays in such a session until another gains a log.
    let claim = run.identity.claim()?;
    let is_claimed = |lock: &SessionLock| claim.session.as_ref() == Some(&lock.session);
    let is_news = |lock: &SessionLock| !is_claimed(lock) && !claim.others.contains(&lock.session);
    if locks.iter().any(|lock| lock.kind == LockKind::Main && is_news(lock)) {
        return None;
    }
    latest_unlogged(locks).find(|lock| is_claimed(lock))
}

/// Where no lock has a log: the bound session's, or else the earliest, because helpers start after their session.
fn first_session<'a>(run: &AgentRun, locks: &'a [SessionLock]) -> Option<&'a SessionLock> {
    if let Some(bound) = latest_unlogged(locks).find(|lock| run.session() == Some(&lock.session)) {
        return Some(bound);
    }
    if run.session_at_stake().is_some() { None } else { latest_unlogged(locks).next_back() }
}

/// Whether the process, between turns, has let go of a session that it had claimed.
fn has_let_go(run: &AgentRun, locks: &[SessionLock]) -> bool {
    let is_held = locks.iter().any(|lock| run.session() == Some(&lock.session));
    run.identity.claim().is_some() && run.identity.is_bound() && !is_held && !run.turns.is_open()
}
