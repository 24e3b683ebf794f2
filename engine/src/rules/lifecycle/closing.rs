//! Ends a pane. It is closed if the user wanted that, and otherwise it is parked or down, and can be restored.

use crate::model::{DecisionKind, Exit, Request, Rule};
use crate::rules::restore::proof;
use crate::rules::{history, holders, parking};
use crate::state::{AgentRun, Life, Pane, Step};

/// `paneward close`.
pub(crate) fn close_by_hand(step: &mut Step, pane: &mut Pane) {
    pane.set_closing(true);
    match pane.life() {
        Life::Running | Life::Departed { .. } => step.request(Request::HangUp(pane.host.holder().clone())),
        Life::Down { exit } => pane.set_life(Life::Ending { exit, quit: true }),
        Life::Parked => pane.set_life(Life::Ending { exit: None, quit: true }),
        Life::Ending { .. } | Life::Closed => {}
    }
}

/// Call this once the pane's program has ended and its run is retired.
pub(super) fn end(step: &mut Step, pane: &mut Pane, exit: Option<Exit>, quit: bool) {
    // The reports that showed the last key to have another purpose may be among those that the journal has lost.
    let damaged_at = step.state.daemon.records_damaged_at();
    let is_quit_in_doubt = pane.run().and_then(AgentRun::retired_at).is_some_and(|ended_at| ended_at <= damaged_at);
    if pane.parking.is_ending() && !pane.is_closing() {
        parking::outcome::park(step, pane);
    } else if pane.is_closing() || (quit && !is_quit_in_doubt) {
        close(step, pane);
    } else {
        go_down(step, pane, exit);
    }
}

fn close(step: &mut Step, pane: &mut Pane) {
    let rule = if pane.is_closing() { Rule::PaneGivenUp } else { Rule::PaneQuit };
    step.decide(pane.name(), DecisionKind::PaneClosed, rule);
    holders::forget(step, pane.host.holder().clone());
    // The first update files a session that was found only as its agent ended, and the second files its end.
    history::update(step, pane);
    pane.set_life(Life::Closed);
    pane.take_run();
    history::update(step, pane);
    pane.reset_after_close();
    step.state.links.forget_pane(pane.name());
}

fn go_down(step: &mut Step, pane: &mut Pane, exit: Option<Exit>) {
    pane.reinstate_departed();
    proof::keep_doubt_of_return(pane);
    step.decide(pane.name(), DecisionKind::PaneDown { exit }, Rule::PaneNotQuit);
    pane.set_life(Life::Down { exit });
    pane.note_down(exit, step.now);
    history::update(step, pane);
}
