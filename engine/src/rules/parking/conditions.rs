//! What the engine itself knows that speaks against parking a pane. The driver's survey and the holder add the rest.

use crate::model::parking::ParkRefusal;
use crate::model::restore::Obstacle;
use crate::model::sending::Stage;
use crate::model::{Doubt, PaneState, Time};
use crate::rules::restore::snapshots;
use crate::state::{AgentRun, Pane, State};
use crate::verify::{Gap, Verdict};

/// The run of a pane in which an agent waits for a prompt, or else why it is no such pane.
pub(super) fn idle_run(pane: &Pane) -> Result<&AgentRun, ParkRefusal> {
    if !pane.is_running() || pane.is_closing() {
        return Err(ParkRefusal::Down);
    }
    if !pane.shows_keys() {
        return Err(ParkRefusal::NotInHolder);
    }
    if pane.recovery.is_restoring() {
        return Err(ParkRefusal::Starting);
    }
    let run = pane.run().filter(|run| run.is_here()).ok_or(ParkRefusal::NoAgent)?;
    match pane.state() {
        PaneState::Blocked => return Err(ParkRefusal::Blocked),
        PaneState::Busy => return Err(ParkRefusal::Busy),
        PaneState::Idle | PaneState::Down => {}
    }
    if run.signal.is_lost() {
        return Err(ParkRefusal::SignalLost);
    }
    if run.lines.awaits_turn() {
        return Err(ParkRefusal::Busy);
    }
    if !run.is_ready() {
        return Err(ParkRefusal::Starting);
    }
    if pane.sends.all().iter().any(|prompt| !matches!(prompt.stage, Stage::Taken { .. } | Stage::Failed(_))) {
        return Err(ParkRefusal::PromptWaiting);
    }
    Ok(run)
}

/// When the agent last started, worked or showed a dialog.
pub(super) fn idle_since(pane: &Pane, run: &AgentRun) -> Time {
    let last_end = pane.ended_turns.latest().map(|end| end.at);
    [pane.state_since(), last_end, run.status.since()].into_iter().flatten().fold(run.started(), Time::max)
}

/// An agent that says that it works, while no turn is open, has a sub-agent or a task running.
pub(super) fn check_at_rest(run: &AgentRun) -> Result<(), ParkRefusal> {
    if run.status.is_busy() { Err(ParkRefusal::BackgroundWork) } else { Ok(()) }
}

/// Whether the pane would be `OK` once its agent had ended. Call this after a fresh count and a search for rivals.
pub(super) fn check_would_come_back(state: &State, pane: &Pane, run: &AgentRun) -> Result<(), ParkRefusal> {
    let judgement = snapshots::judge(pane);
    match (judgement.verdict, snapshots::gap(state, pane)) {
        (Verdict::HistoryLost, _) | (_, Some(Gap::HistoryLost)) => return Err(ParkRefusal::HistoryLost),
        (_, Some(Gap::NoIdentity)) => return Err(ParkRefusal::Obstacle(Obstacle::NoIdentity)),
        (_, Some(Gap::NothingResumable)) => return Err(ParkRefusal::Obstacle(Obstacle::MissingConversation)),
        (_, Some(Gap::NoLaunchRecord)) => return Err(ParkRefusal::Obstacle(Obstacle::NoLaunchRecord)),
        (_, Some(Gap::Unproven(doubt))) => return Err(ParkRefusal::Unproven(doubt)),
        (Verdict::Ok, None) => {}
        (_, None) => return Err(judgement.doubt().map_or(ParkRefusal::NotRestored, ParkRefusal::Unproven)),
    }

    let provisional_until = run.identity.binding().and_then(|binding| binding.provisional_until());
    if provisional_until.is_some_and(|until| until > state.now()) {
        return Err(ParkRefusal::Unproven(Doubt::Guessed));
    }
    // A running agent may yet store a turn that it has announced, and one that has ended never will.
    let mut after_end = run.messages.clone();
    after_end.note_agent_gone();
    if run.session_at_stake().is_some() && after_end.has_lost_messages() {
        return Err(ParkRefusal::HistoryLost);
    }
    Ok(())
}
