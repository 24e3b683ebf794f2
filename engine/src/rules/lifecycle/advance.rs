//! Takes a pane as far through its life as the present facts allow.

use super::{closing, departure, reports, retirement, rival_search};
use crate::rules::tracking::{self, folders, switching};
use crate::rules::{counting, pane_records};
use crate::state::{Life, Pane, Presence, Step};

pub(crate) fn advance(step: &mut Step, pane: &mut Pane) {
    // Each stage may change the run, so its session and turns are brought up to date before the next.
    loop {
        pane.with_active_run(|pane, run| tracking::advance(step, pane, run));
        if pane.active_run().is_some() {
            counting::ask_if_needed(step, pane);
        }
        if !take_next_stage(step, pane) {
            break;
        }
    }
    departure::forget_departed_if_due(step, pane);

    // A retired run is still counted, and searched for rivals.
    counting::ask_if_needed(step, pane);
    rival_search::ask_if_needed(step, pane);
}

/// Returns false if there is nothing to do, or the pane must wait for a read.
fn take_next_stage(step: &mut Step, pane: &mut Pane) -> bool {
    if let Some(run) = pane.run()
        && let Presence::Gone { at, read_at } = run.presence()
    {
        if pane.reads.checked_until() < read_at || !folders::has_read_everything(step.state, pane.name(), run) {
            return false;
        }
        pane.with_active_run(|pane, run| match switching::unseen_switch(step.state, run) {
            // The session that it switched to must be looked for before the run is retired.
            Some(switch) => switching::take_unseen_switch(step, pane, run, switch),
            None => retirement::retire(step, pane, run, at),
        });
        return true;
    }

    if let Life::Ending { exit, quit } = pane.life() {
        closing::end(step, pane, exit, quit);
        return true;
    }
    if switching::must_read_before_switch(step, pane) {
        return false;
    }
    if let Some(event) = pane.inbox.pop() {
        reports::apply(step, pane, event);
        return true;
    }
    if let Some(record) = pane.records.take_found() {
        pane_records::apply_found(step, pane, &record);
        return true;
    }
    departure::return_to_shell(step, pane, pane.reads.checked_until())
}
