//! Builds the view of a pane that `status`, `top` and `explain` show.

use super::restore::{planning, snapshots};
use crate::links::Conflict;
use crate::model::{AgentKind, PaneName, PaneView};
use crate::state::{AgentRun, Binding, FollowedLog, Life, Pane, State, Step};

pub(crate) fn view_of(state: &State, pane: &Pane) -> PaneView {
    // A pane that is down still shows the session that it had, but nothing of a running agent.
    let run = pane.run();
    let active = pane.active_run();
    let binding = run.and_then(|run| run.identity.binding());
    let exit = match pane.life() {
        Life::Down { exit } | Life::Ending { exit, .. } => exit,
        Life::Running | Life::Closed | Life::Departed { .. } | Life::Parked => None,
    };
    PaneView {
        name: pane.name().clone(),
        holder: pane.host.holder().clone(),
        agent: run.map_or(AgentKind::Shell, AgentRun::agent),
        cwd: run.map_or(pane.host.cwd(), AgentRun::cwd).clone(),
        home: run.map(AgentRun::home).cloned(),
        running: pane.is_running(),
        pid: pane.is_running().then_some(pane.host.pid()),
        exit,
        state: pane.state(),
        turns: pane.ended_turns.count(),
        turn_since: active.and_then(|run| run.turns.open_turn()).map(|turn| turn.since),
        activity: active.and_then(|run| run.status.activity()),
        session: binding.map(Binding::session).cloned(),
        evidence: binding.map(Binding::evidence),
        bound_at: binding.map(Binding::since),
        resumes: run.and_then(AgentRun::session_at_stake).cloned(),
        untouched: run.is_some_and(AgentRun::is_untouched),
        gap: snapshots::gap(state, pane),
        signal_lost: active.and_then(|run| run.signal.lost_reason()).cloned(),
        ambiguous: active.map(|run| run.identity.ambiguous().to_vec()).unwrap_or_default(),
        shares_with: active.and_then(|run| owner_of_shared_session(state, run)),
        log: active.and_then(|run| state.bound_log(run)).map(FollowedLog::view),
        last_end: pane.ended_turns.latest(),
        state_changes: pane.state_changes(),
        obstacle: pane.recovery.obstacle().cloned(),
        conflicts: conflicts_among_running_panes(state, pane),
        unfiled_turns: pane.spans.unfiled_turns(pane.ended_turns.count()),
        sends: pane.sends.all().to_vec(),
        is_ready: active.is_some_and(AgentRun::is_ready),
        is_unread: pane.focus.is_unread(),
        is_restoring: pane.recovery.is_restoring(),
        is_handed_over: pane.recovery.is_handed_over(),
        fell_in_latest_outage: planning::fell_in_latest_outage(state, pane),
        is_parked: pane.is_parked(),
        is_parking: pane.parking.is_under_way(),
        not_parked: pane.parking.refusal().cloned(),
        lacks_paste: run.is_some_and(|run| !run.takes_paste()),
        background: pane.has_background_work(),
        follow_up_due: pane.follow_up_due(),
    }
}

fn owner_of_shared_session(state: &State, run: &AgentRun) -> Option<PaneName> {
    let owner = state.owner_of(&run.identity.shared()?.session)?;
    Some(owner.pane.clone())
}

fn conflicts_among_running_panes(state: &State, pane: &Pane) -> Vec<Conflict> {
    if !pane.is_running() {
        return Vec::new();
    }
    let is_other_running = |conflict: &Conflict| state.panes.get(&conflict.with).is_some_and(Pane::is_running);
    state.links.conflicts_of(pane.name()).filter(is_other_running).collect()
}

/// Tells the pane's host and every subscriber, if the pane's state or its background work has changed.
pub(crate) fn show_change_of_state(step: &mut Step, pane: &mut Pane) {
    let has_work_changed = pane.note_background_work(step.now);
    if pane.note_state(pane.state(), step.now) || has_work_changed {
        step.request(pane.show_request());
    }
}
