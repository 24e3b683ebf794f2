//! An agent that ends while its terminal lives on, in an adopted tmux pane or in a pane's shell.
//!
//! Nobody sees its exit code. At a shutdown it may die long before its host, so it is remembered until the user is
//! seen to go on without it, or the host has outlived it for longer than a shutdown takes.

use crate::model::{DecisionKind, Request, Rule, Time};
use crate::state::{AgentRun, Life, Pane, REMEMBERED_FOR, SHELL_OUTLIVES, State, Step};

/// When a running pane whose agent has ended is shown as a shell again.
pub(crate) fn shell_returns_at(pane: &Pane) -> Option<Time> {
    if !pane.is_running() {
        return None;
    }
    Some(pane.run()?.retired_at()? + SHELL_OUTLIVES)
}

/// Makes the pane a shell again, if the shell was alive at `alive_at` and so has outlived its agent. Says whether it
/// did.
pub(super) fn return_to_shell(step: &mut Step, pane: &mut Pane, alive_at: Time) -> bool {
    if shell_returns_at(pane).is_none_or(|due| due > alive_at) {
        return false;
    }
    let Some(run) = pane.take_run() else { return false };
    step.decide(pane.name(), DecisionKind::AgentLeft { agent: run.agent() }, Rule::AgentOutlived);
    if run.ending.was_surely_quit() {
        pane.recovery.forget_before_outage_unless_restoring();
    }
    pane.remember_departed(run);
    true
}

/// When the departed run of a running pane is forgotten.
pub(crate) fn forgotten_at(state: &State, pane: &Pane) -> Option<Time> {
    let until = pane.departed_until()?;
    // A report that waits may be of the pane's end.
    if !pane.is_running() || !pane.inbox.is_empty() {
        return None;
    }
    // The clock may have jumped between two daemons, so only the present one's time shows how long it has been.
    Some(until.max(state.daemon.last_start() + REMEMBERED_FOR))
}

pub(super) fn forget_departed_if_due(step: &Step, pane: &mut Pane) {
    let has_expired = forgotten_at(step.state, pane).is_some_and(|due| due <= step.now);
    let has_user_worked_with_next = pane.run().is_some_and(|run| run.usage.has_prompt());
    if has_expired || has_user_worked_with_next {
        pane.forget_departed();
    }
}

/// The pane's shell was alive at `alive_at`.
pub(super) fn forget_departed_if_outlived(step: &Step, pane: &mut Pane, alive_at: Time) {
    let Some(until) = pane.departed_until() else { return };
    // A departure from before the last outage was dated by another daemon, and the clock may have jumped since.
    let is_after_outage = until > step.state.daemon.last_outage() + REMEMBERED_FOR;
    if is_after_outage && until <= alive_at {
        pane.forget_departed();
    }
}

/// The user has gone on working in the shell or the tmux server, so no shutdown ended the agent.
pub(super) fn note_user_went_on(pane: &mut Pane) {
    if matches!(pane.life(), Life::Departed { .. }) {
        pane.set_closing(true);
    }
    if !pane.is_running() || pane.active_run().is_some() {
        return;
    }
    pane.forget_departed();
    if let Some(run) = pane.run_mut() {
        run.ending.note_user_went_on();
    }
    pane.recovery.forget_before_outage_unless_restoring();
}

/// For an adopted pane whose run has just been retired: the pane goes down at once if its agent cannot have been quit.
pub(super) fn conclude(step: &mut Step, pane: &mut Pane, run: &AgentRun) {
    let Life::Departed { has_pane } = pane.life() else { return };
    let was_killed = has_pane && run.ending.may_be_cut_off();
    if was_killed || pane.recovery.awaits_proof() || pane.is_closing() {
        end_adopted_pane(step, pane);
    } else {
        step.decide(pane.name(), DecisionKind::AgentLeft { agent: run.agent() }, Rule::AgentOutlived);
    }
}

pub(super) fn end_adopted_pane(step: &mut Step, pane: &mut Pane) {
    pane.set_life(Life::Ending { exit: None, quit: false });
    // The watcher has nothing more to watch.
    step.request(Request::HangUp(pane.host.holder().clone()));
}
