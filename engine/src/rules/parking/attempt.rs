//! Takes a pane from the wish to park it to the order to its holder, or to a refusal.
//!
//! The slow checks come first and the forced read last, so that the order rests on facts that are moments old. The
//! holder then refuses if it has reported anything since.

use super::conditions::{check_at_rest, check_would_come_back, idle_run, idle_since};
use crate::model::parking::{OBEYED_WITHIN, ParkOrder, ParkRefusal};
use crate::model::{DecisionKind, Millis, PaneName, Request, Rule, Time};
use crate::rules::restore::rival_scope;
use crate::state::{AgentRun, Pane, ParkCause, ParkStage, State, Step};

/// An agent may store a turn, and report that it is idle, this long after it has logged the turn's end. An interruption
/// that is more recent would also pass for one that the agent's own end had caused.
const STORED_WITHIN: Millis = 2_001;
/// For the survey and the count, which read the whole transcript.
const CHECKED_WITHIN: Millis = 120_000;
/// By then an order has been obeyed or has expired, and the holder's report of that has come.
const ANSWERED_WITHIN: Millis = OBEYED_WITHIN + 3_000;
/// However short `[park] after` is, a pane that was refused is left alone for this long.
const SHORTEST_RETRY: Millis = 10_000;

/// `paneward park`. With `idle_for`, only a pane that has been idle for that long is wanted.
pub(crate) fn request(step: &mut Step, pane: &mut Pane, idle_for: Option<Millis>) {
    let cause = idle_for.map_or(ParkCause::Named, ParkCause::Idle);
    if pane.is_parked() {
        return;
    }
    if pane.parking.is_under_way() {
        if cause.idle_for() <= pane.parking.cause().idle_for() {
            pane.parking.set_cause(cause);
        }
    } else if pane.parking.is_waking() {
        pane.parking.set_cause(cause);
        refuse(step, pane, ParkRefusal::Starting);
    } else {
        pane.parking.begin(cause, step.now + CHECKED_WITHIN);
    }
}

/// Takes the value of `[park] after`.
pub(crate) fn take_setting(step: &mut Step, after: Option<Millis>) {
    step.state.set_park_after(after);
    let names: Vec<PaneName> = step.state.panes.keys().cloned().collect();
    for name in names {
        step.with_pane(&name, |_, pane| {
            let is_by_setting = matches!(pane.parking.cause(), ParkCause::Setting(_));
            if is_by_setting && is_being_checked(pane) {
                pane.parking.finish();
            }
        });
    }
}

/// Takes the driver's answer to `SurveyForParking`.
pub(crate) fn take_survey(step: &mut Step, pane: &mut Pane, asked: Time, refusal: Option<ParkRefusal>) {
    if pane.parking.stage() != (ParkStage::Surveying { asked }) {
        return;
    }
    match refusal {
        Some(refusal) => refuse(step, pane, refusal),
        // A read that was asked for in this same millisecond may have come before the survey's end.
        None => pane.parking.note_survey_passed(step.now + 1),
    }
}

/// The holder has not obeyed the order.
pub(crate) fn take_holders_refusal(step: &mut Step, pane: &mut Pane, refusal: ParkRefusal) {
    if matches!(pane.parking.stage(), ParkStage::Ordered { .. }) {
        refuse(step, pane, refusal);
    }
}

pub(crate) fn advance(step: &mut Step, pane: &mut Pane) {
    if let Some(after) = step.state.park_after()
        && due_by_setting(step.state, pane).is_some_and(|due| due <= step.now)
    {
        pane.parking.begin(ParkCause::Setting(after), step.now + CHECKED_WITHIN);
    }

    let result = if is_being_checked(pane) {
        go_on_checking(step, pane)
    } else if matches!(pane.parking.stage(), ParkStage::Ordered { .. }) && !pane.is_running() {
        Err(ParkRefusal::Down)
    } else {
        Ok(())
    };
    match result {
        Err(refusal) => refuse(step, pane, refusal),
        Ok(()) if pane.parking.due().is_some_and(|due| due <= step.now) => refuse(step, pane, ParkRefusal::TimedOut),
        Ok(()) => {}
    }
}

/// Whether an attempt is under way that can still be called off.
fn is_being_checked(pane: &Pane) -> bool {
    matches!(pane.parking.stage(), ParkStage::Wanted | ParkStage::Surveying { .. } | ParkStage::Reading { .. })
}

fn go_on_checking(step: &mut Step, pane: &mut Pane) -> Result<(), ParkRefusal> {
    let run = idle_run(pane)?;
    let idle_for = pane.parking.cause().idle_for();
    if idle_for > 0 && step.now - idle_since(pane, run) < idle_for {
        return Err(ParkRefusal::RecentlyUsed);
    }
    match pane.parking.stage() {
        ParkStage::Wanted if survey_due(pane).is_none_or(|due| due <= step.now) => {
            check_at_rest(run)?;
            ask_for_survey(step, pane);
        }
        // A whole turn has come and gone during the checks.
        ParkStage::Surveying { .. } | ParkStage::Reading { .. } if stored_at(pane) > Some(step.now) => {
            return Err(ParkRefusal::Disturbed);
        }
        ParkStage::Reading { .. } if is_counted(run) => {
            if read_due(pane).is_some_and(|until| until > pane.reads.checked_until()) || !pane.inbox.is_empty() {
                return Ok(());
            }
            check_at_rest(run)?;
            check_would_come_back(step.state, pane, run)?;
            let order = ParkOrder { agent: run.process(), last_report: pane.inbox.next_n() - 1, idle_for };
            step.request(Request::Park { holder: pane.host.holder().clone(), order });
            pane.parking.note_order(pane.ended_turns.count(), step.now + ANSWERED_WITHIN);
        }
        // The read must come after the count, however long that takes.
        ParkStage::Reading { .. } => pane.parking.note_survey_passed(step.now + 1),
        _ => {}
    }
    Ok(())
}

fn is_counted(run: &AgentRun) -> bool {
    let awaits_count = run.messages.is_counting() || (run.messages.needs_count() && run.identity.is_bound());
    !awaits_count && !run.rivals.is_searching()
}

fn ask_for_survey(step: &mut Step, pane: &mut Pane) {
    let Some(run) = pane.run_mut() else { return };
    run.messages.want_fresh_count();
    rival_scope::search_before_parking(run);
    let agent = run.process();
    let claimant = run.identity.claim().map(|claim| claim.process);

    step.request(Request::SurveyForParking { pane: pane.name().clone(), asked: step.now, agent, claimant });
    pane.parking.note_survey_asked(step.now);
    // The count and the search are asked for as the pane settles again.
    step.mark_dirty(pane.name().clone());
}

fn refuse(step: &mut Step, pane: &mut Pane, refusal: ParkRefusal) {
    let is_news = match pane.parking.cause() {
        ParkCause::Named => true,
        ParkCause::Idle(_) => !refusal.is_no_candidate(),
        ParkCause::Setting(_) => !refusal.is_no_candidate() && pane.parking.refusal() != Some(&refusal),
    };
    if is_news {
        step.decide(pane.name(), DecisionKind::ParkRefused { reason: refusal.clone() }, Rule::ParkHindered);
    }
    pane.parking.note_refusal(refusal, step.now);
    step.request(pane.show_request());
    // A prompt that has waited for the outcome may be typed now.
    step.mark_dirty(pane.name().clone());
}

/// When the agent has had its time to store the pane's latest turn.
fn stored_at(pane: &Pane) -> Option<Time> {
    Some(pane.ended_turns.latest()?.at + STORED_WITHIN)
}

/// When a pane that is to be parked is surveyed.
pub(crate) fn survey_due(pane: &Pane) -> Option<Time> {
    if pane.parking.stage() == ParkStage::Wanted { stored_at(pane) } else { None }
}

/// When a pane that is to be parked is read for the last time.
pub(crate) fn read_due(pane: &Pane) -> Option<Time> {
    match pane.parking.stage() {
        ParkStage::Reading { until } if is_counted(pane.run()?) => Some(until),
        _ => None,
    }
}

/// When `[park] after` wants the pane parked. `None` while it is plainly not one to park, so that no timer runs.
pub(crate) fn due_by_setting(state: &State, pane: &Pane) -> Option<Time> {
    let after = state.park_after()?;
    if pane.parking.stage() != ParkStage::None {
        return None;
    }
    let run = idle_run(pane).ok()?;
    let due = idle_since(pane, run) + after;
    match pane.parking.refused_at() {
        // A look by `park --idle` that found the pane not idle enough for it must not put its parking off.
        Some(_) if was_passed_over(pane) => Some(due),
        Some(refused_at) => Some(due.max(refused_at + after.max(SHORTEST_RETRY))),
        None => Some(due),
    }
}

fn was_passed_over(pane: &Pane) -> bool {
    matches!(pane.parking.cause(), ParkCause::Idle(_)) && pane.parking.refusal() == Some(&ParkRefusal::RecentlyUsed)
}
