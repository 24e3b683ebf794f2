//! Files a span in paneward's own ledger whenever a session starts, dies or is finished in a pane.

use super::outbox;
use super::restore::snapshots;
use crate::model::filing::Filing;
use crate::model::ledger::{SessionSpan, Status};
use crate::model::{SessionId, Time};
use crate::state::{AgentRun, Life, Pane, Step};

/// Brings the history up to date with the session that the pane stands for now.
pub(crate) fn update(step: &mut Step, pane: &mut Pane) {
    // A session stays in its pane while that is parked, and while it is being resumed there.
    if pane.is_parked() || (pane.parking.is_waking() && !pane.is_down() && !pane.is_closed()) {
        return;
    }
    note_end_of_agent(step, pane);

    let binding = pane.run_at_stake().and_then(AgentRun::binding_at_stake);
    let is_inferred = binding.is_some_and(|binding| binding.evidence().is_inferred());
    // Nothing has changed in nearly every step.
    if let (Some(open), Some(binding)) = (pane.spans.open(), binding)
        && open.span.id == binding.session().as_str()
        && open.is_inferred == is_inferred
        && !pane.is_down()
    {
        return;
    }

    let session = pane.run_at_stake().and_then(AgentRun::session_at_stake).cloned();
    update_open_span(step, pane, session.as_ref(), is_inferred);
    if pane.spans.open().is_some() || pane.recovery.awaits_proof() || pane.is_closed() {
        return;
    }
    if pane.is_down() {
        file_span_of_down_pane(step, pane, session.as_ref());
    } else {
        begin_span_if_due(step, pane, session.as_ref(), is_inferred);
    }
}

/// An agent may end long before its pane does. One that was cut off is not going to finish, so its span is abandoned.
fn note_end_of_agent(step: &mut Step, pane: &mut Pane) {
    if !matches!(pane.life(), Life::Running | Life::Departed { .. }) {
        return;
    }
    let (Some(run), Some(open)) = (pane.run_at_stake(), pane.spans.open()) else { return };
    if run.session_at_stake().map(SessionId::as_str) != Some(&open.span.id) {
        return;
    }
    let was_cut_off = run.ending.was_cut_off() && !run.ending.was_quit() && !pane.is_closing();
    pane.spans.set_end_of_open(run.retired_at());
    if was_cut_off && let Some(open) = pane.spans.take_open() {
        close_span(step, pane, open.span, Status::Abandoned);
    }
}

/// Closes the open span if the pane has left its session, or files its start if its binding has been confirmed.
fn update_open_span(step: &mut Step, pane: &mut Pane, session: Option<&SessionId>, is_inferred: bool) {
    let Some(open) = pane.spans.open() else { return };
    let has_left = session.map(SessionId::as_str) != Some(&open.span.id);
    let is_confirmed = open.is_inferred && !is_inferred;
    if !pane.is_down() && !has_left && !is_confirmed {
        return;
    }
    let Some(open) = pane.spans.take_open() else { return };

    if pane.is_down() {
        close_span(step, pane, open.span, Status::Abandoned);
    } else if has_left {
        // An inference that was withdrawn was never this pane's session, so nothing is filed of it.
        let was_withdrawn = open.is_inferred && pane.active_run().is_some() && open.span.until.is_none();
        if !was_withdrawn {
            close_span(step, pane, open.span, Status::Completed);
        }
    } else {
        begin_span(step, pane, open.span, false);
    }
}

/// For a pane that is not down and has no open span.
fn begin_span_if_due(step: &mut Step, pane: &mut Pane, session: Option<&SessionId>, is_inferred: bool) {
    if pane.run().is_some_and(AgentRun::may_be_untouched) {
        return;
    }
    let Some(session) = session else {
        // A new agent has no session, so a later one will not be the abandoned span's restore.
        if pane.run().is_some() {
            pane.spans.set_abandoned(None);
        }
        return;
    };
    let Some(run) = pane.run_at_stake() else { return };
    let abandoned = pane.spans.abandoned();
    let has_ended = matches!(pane.life(), Life::Ending { .. }) || run.is_retired();
    if abandoned.is_some() && has_ended {
        return;
    }
    let mut span = new_span(pane, run, session.to_string());
    span.is_restore = abandoned.is_some_and(|abandoned| abandoned.id == span.id);
    begin_span(step, pane, span, is_inferred);
}

/// For a pane that is down and has no open span. One whose session is unknown gets a placeholder.
fn file_span_of_down_pane(step: &mut Step, pane: &mut Pane, session: Option<&SessionId>) {
    if let Some(abandoned) = pane.spans.abandoned() {
        // The user has named the session that the placeholder stood for.
        if let Some(session) = session
            && abandoned.is_synthetic
        {
            let replaces = Some(abandoned.id.clone());
            let span = SessionSpan { id: session.to_string(), is_synthetic: false, replaces, ..abandoned.clone() };
            outbox::file(step, Filing::Span(span.clone()));
            pane.spans.set_abandoned(Some(span));
        }
        return;
    }

    let Some(run) = pane.run_at_stake() else { return };
    let span = match session {
        Some(session) => new_span(pane, run, session.to_string()),
        None if snapshots::of_run(pane.name(), Some(run), pane.host.cwd(), true).lacks_identity() => {
            let placeholder = new_span(pane, run, format!("synthetic-{}", pane.host.holder()));
            SessionSpan { is_synthetic: true, ..placeholder }
        }
        None => return,
    };
    close_span(step, pane, span, Status::Abandoned);
}

fn new_span(pane: &Pane, run: &AgentRun, id: String) -> SessionSpan {
    SessionSpan {
        id,
        is_synthetic: false,
        status: Status::Running,
        agent: run.agent(),
        pane: pane.name().clone(),
        cwd: run.cwd().clone(),
        since: run.usage.entered_at(),
        until: None,
        turns: 0,
        is_restore: false,
        replaces: None,
    }
}

fn begin_span(step: &mut Step, pane: &mut Pane, mut span: SessionSpan, is_inferred: bool) {
    if !is_inferred {
        outbox::file(step, Filing::Span(SessionSpan { until: None, ..span.clone() }));
        // The ledger adds up restores over all filings, so the span's end must not count this one again.
        span.is_restore = false;
    }
    pane.spans.begin(span, is_inferred);
}

fn close_span(step: &mut Step, pane: &mut Pane, mut span: SessionSpan, status: Status) {
    let ended_turns = pane.ended_turns.count();
    span.status = status;
    span.until = Some(end_of_span(step, pane, &span));
    span.turns = pane.spans.unfiled_turns(ended_turns);
    pane.spans.note_closed(&span, ended_turns);
    outbox::file(step, Filing::Span(span));
}

fn end_of_span(step: &Step, pane: &Pane, span: &SessionSpan) -> Time {
    if let Some(until) = span.until {
        return until;
    }
    // Of a power cut, only the last moment before it is known.
    let last_outage = step.state.daemon.last_outage();
    if pane.was_lost() && last_outage > span.since { last_outage } else { step.now }
}
