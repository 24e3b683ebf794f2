//! Takes each report of a host once, and puts it in its pane's inbox. A holder's first report makes the pane.

use crate::model::{DecisionKind, HolderId, HostEvent, Ignored, PaneName, Report, Request, Rule};
use crate::state::{MAX_PANES, Pane, Step};

pub(crate) fn take_report(step: &mut Step, mut event: HostEvent) {
    let is_start = matches!(event.report, Report::Started { .. });
    if is_start && step.state.forgotten.contains(&event.holder) {
        // A starting daemon has yet to say whether the journal that closed the pane is whole. The pane's record settles
        // that.
        if !step.state.daemon.is_starting(step.now) {
            step.request(Request::Forget(event.holder));
        }
        return step.ignore(Ignored::RepeatedReport);
    }

    let name = event.pane.clone();
    let known = step.state.panes.get(&name);
    if known.is_some_and(|pane| is_from_outgoing_holder(pane, &event)) {
        return step.ignore(Ignored::RepeatedReport);
    }
    let is_new_holder = known.is_none_or(|pane| *pane.inbox.holder() != event.holder);
    if is_start && is_new_holder {
        let has_room = match known {
            Some(pane) => pane.inbox.has_ended(),
            None => step.state.panes.len() < MAX_PANES,
        };
        if !has_room {
            let reason = format!("a new pane named {name} is not tracked: the name is in use, or all panes are");
            step.announce(DecisionKind::Warning { reason }, Rule::LimitPassed);
            return;
        }
        let pane = step.state.panes.get_or_insert_with(name.clone(), || Pane::new(name.clone()));
        pane.inbox.open_for(event.holder.clone());
    }

    let Some(pane) = step.state.panes.get_mut(&name) else { return step.ignore(Ignored::NoSuchPane) };
    event.at = event.at.min(step.now);
    if pane.inbox.take(event) {
        step.mark_dirty(name);
    } else {
        step.ignore(Ignored::RepeatedReport);
    }
}

/// An earlier holder's reports are sent again to each new daemon, until the next holder's start has been applied.
fn is_from_outgoing_holder(pane: &Pane, event: &HostEvent) -> bool {
    if *pane.inbox.holder() == event.holder {
        return false;
    }
    *pane.host.holder() == event.holder || pane.inbox.waiting().any(|waiting| waiting.holder == event.holder)
}

/// A holder is gone and left no exit report, so one is made up for it.
pub(crate) fn take_holder_loss(step: &mut Step, pane: PaneName, holder: HolderId) {
    let Some(known) = step.state.panes.get(&pane) else { return step.ignore(Ignored::NoSuchPane) };
    let n = known.inbox.next_n();
    // A holder that a starting daemon misses may have died at any time since the last daemon did.
    let daemon = &step.state.daemon;
    let has_reported_since = known.run().is_some_and(|run| run.started() >= daemon.last_start());
    let at = if daemon.is_starting(step.now) && !has_reported_since { daemon.last_outage() } else { step.now };
    let report = Report::Exited { exit: None, key_age: None, hung_up: false };
    take_report(step, HostEvent { pane, holder, n, at, report });
}
