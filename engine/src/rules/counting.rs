//! Has the driver count each session's messages whenever its store has changed. `MessageCount` says what they mean.

use crate::model::{Ignored, Messages, PaneName, Request, SessionId};
use crate::state::{AgentAtCount, AgentRun, Pane, State, Step};

/// The session whose messages a run's count is of.
fn counted_session(run: &AgentRun) -> Option<&SessionId> {
    match run.session() {
        Some(session) => Some(session),
        None => Some(&run.identity.fallback()?.session),
    }
}

pub(crate) fn ask_if_needed(step: &mut Step, run: &mut AgentRun) {
    if !run.messages.needs_count() {
        return;
    }
    let Some(session) = counted_session(run).cloned() else { return };
    let folder = match step.state.logs.get(&session) {
        Some(log) => Some(log.folder()),
        None => run.folder(),
    };
    let Some(folder) = folder.cloned() else { return };

    let afresh = run.messages.note_request();
    step.request(Request::Count { place: folder, session, afresh });
}

pub(crate) fn take_answer(step: &mut Step, session: &SessionId, answer: Option<Messages>) {
    let Some(name) = pane_awaiting_count(step.state, session) else { return step.ignore(Ignored::NotAsked) };
    step.with_pane(&name, |step, pane| {
        let Some(run) = pane.runs_mut().find(|run| awaits_count(run, session)) else { return };
        let agent = AgentAtCount {
            saves_history_whole: run.saves_history_whole(),
            is_in_turn: run.turns.is_open(),
            is_at_rest: run.is_here() && !run.turns.is_open() && !run.signal.is_lost(),
            may_be_writing: run.lines.awaits_turn() || run.status.is_at_work(),
        };
        run.messages.take_answer(answer, agent, step.now);
    });
}

/// The answer may come after the agent has ended, or even after its pane has come back, so every run is considered.
fn pane_awaiting_count(state: &State, session: &SessionId) -> Option<PaneName> {
    let is_awaiting = |pane: &&Pane| pane.runs().any(|run| awaits_count(run, session));
    let owner = state.pane_of(session).and_then(|name| state.panes.get(name));
    let pane = owner.filter(is_awaiting).or_else(|| state.panes.values().find(is_awaiting))?;
    Some(pane.name().clone())
}

fn awaits_count(run: &AgentRun, session: &SessionId) -> bool {
    run.messages.is_counting() && counted_session(run) == Some(session)
}
