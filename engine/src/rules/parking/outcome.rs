//! What follows the order to park: the agent's end, and later its return.

use crate::model::parking::ParkRefusal;
use crate::model::sending::{Stage, Stop};
use crate::model::{DecisionKind, Request, Rule};
use crate::rules::restore::snapshots;
use crate::state::{Life, Pane, ParkStage, Step};
use crate::verify::Verdict;

/// Call this once the holder has ended the agent, and its log has been read to the end.
pub(crate) fn park(step: &mut Step, pane: &mut Pane) {
    let turns = pane.ended_turns.count();
    let has_had_turn = pane.parking.stage() != ParkStage::Ending { turns };
    let has_worked = has_had_turn || pane.run().is_some_and(|run| run.status.is_at_work());

    pane.set_life(Life::Parked);
    pane.parking.finish();
    // The order was given only because the pane was `OK`, so from here on it is judged by what it is.
    pane.recovery.forget_before_outage();
    pane.forget_departed();
    step.decide(pane.name(), DecisionKind::PaneParked, Rule::ParkEnded);
    step.request(pane.show_request());

    // An agent can start a turn by itself at any moment. It is brought back, so that the turn is not forgotten.
    if has_worked {
        step.decide(pane.name(), DecisionKind::ParkRefused { reason: ParkRefusal::TurnCutOff }, Rule::ParkTooLate);
        pane.parking.note_refusal(ParkRefusal::TurnCutOff, step.now);
        step.request(Request::Wake(pane.name().clone()));
    }
}

/// Gives the verdict on a waking pane once its restore has ended. Call this after `proof::advance`.
pub(crate) fn end_waking_if_due(step: &mut Step, pane: &mut Pane) {
    if !pane.parking.is_waking() || pane.recovery.is_restoring() {
        return;
    }
    pane.parking.finish();
    if !pane.is_running() {
        return;
    }
    let judgement = snapshots::judge(pane);
    let verdict = judgement.verdict;
    let why = snapshots::cite(step, &judgement);
    step.decide(pane.name(), DecisionKind::PaneWoken { verdict }, why);
    step.request(pane.show_request());
    if verdict != Verdict::Ok {
        fail_waiting_prompts(step, pane);
    }
}

/// Those prompts were meant for the session as it was parked.
fn fail_waiting_prompts(step: &mut Step, pane: &mut Pane) {
    let waiting = pane.sends.all().iter().filter(|prompt| matches!(prompt.stage, Stage::Waiting { .. }));
    let tickets: Vec<u64> = waiting.map(|prompt| prompt.ticket).collect();
    for ticket in tickets {
        pane.sends.set_stage(ticket, Stage::Failed(Stop::NotWoken), None);
        step.decide(pane.name(), DecisionKind::SendFailed { reason: Stop::NotWoken }, Rule::SendNotWoken);
    }
}
