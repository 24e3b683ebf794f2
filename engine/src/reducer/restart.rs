//! A new driver knows nothing of earlier requests, so every one that is still in force is made again.

use crate::model::{Millis, PaneName, Request, Time};
use crate::rules::tracking::{claims, launch};
use crate::state::{Pane, Step};

pub(super) fn ask_again(step: &mut Step) {
    let state = &mut *step.state;
    state.forget_warnings();
    // A ledger that the earlier driver was reading will never be finished.
    state.take_ledger_lines();

    let mut requests = Vec::new();
    // Logs come first, because a turn that ended in one session precedes the switch to the next.
    for (session, log) in state.logs.iter() {
        requests.extend(log.follow_request(session));
    }
    for (stamp, filing) in state.outbox.waiting() {
        requests.push(Request::File(*stamp, Box::new(filing.clone())));
    }
    for directory in state.links.unanswered() {
        requests.push(Request::Locate(directory));
    }
    for (folder, watch) in &mut state.folders {
        if watch.is_watched() {
            watch.forget_listing();
            requests.push(Request::WatchPlace(folder.clone()));
        }
    }
    for pane in state.panes.values_mut() {
        forget_requests(pane, state.daemon.outage_length(), step.now);
        add_requests_of(pane, &mut requests);
    }

    for request in requests {
        step.request(request);
    }
    let names: Vec<PaneName> = step.state.panes.keys().rev().cloned().collect();
    for name in names {
        step.mark_dirty(name);
    }
}

/// Counts, searches and forced reads that were under way are asked for again as the pane settles.
fn forget_requests(pane: &mut Pane, outage_length: Millis, now: Time) {
    pane.reads.forget_request();
    pane.parking.forget_request();
    pane.sends.await_senders(now);
    for run in pane.runs_mut() {
        run.ending.skip_outage(outage_length);
        run.messages.forget_request();
        run.rivals.forget_request();
    }
}

fn add_requests_of(pane: &Pane, requests: &mut Vec<Request>) {
    if let Some(record) = pane.records.stored() {
        requests.push(Request::Remember(Box::new(record.clone())));
    }
    if let Some(run) = pane.active_run() {
        requests.push(claims::watch_request(pane, run));
        requests.push(launch::amend_request(pane, run));
    }
    let has_yet_to_close = pane.is_closing() && pane.is_running();
    let has_idle_watcher = pane.is_down() && !pane.inbox.has_ended();
    if has_yet_to_close || has_idle_watcher {
        requests.push(Request::HangUp(pane.host.holder().clone()));
    }
}
