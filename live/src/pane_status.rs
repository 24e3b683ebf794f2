//! A pane as `status --json` prints it, and as the host protocol sends it.

use paneward_engine::formats::usage::ContextUse;
use paneward_engine::links::Conflict;
use paneward_engine::{AgentKind, Evidence, Location, Outcome, PaneName, PaneState, PaneView, SessionId};
use paneward_replay::text::describe_obstacle;
use serde::Serialize;

use crate::dialogs::Ask;
use crate::transcripts::context_of;
use crate::{StateDir, replies, tmux};

#[derive(Serialize)]
pub struct PaneStatus {
    name: PaneName,
    agent: AgentKind,
    cwd: Location,
    running: bool,
    parked: bool,
    pid: Option<u32>,
    state: PaneState,
    session: Option<SessionId>,
    evidence: Option<Evidence>,
    inferred: bool,
    unread: bool,
    turns: u64,
    signal_lost: Option<String>,
    not_restored: Option<String>,
    conflicts: Vec<Conflict>,
    tmux: Option<String>,
    last_outcome: Option<Outcome>,
    error: Option<String>,
    background: Option<bool>,
    asks: Option<String>,
    ask_id: Option<String>,
    context: Option<ContextUse>,
}

impl PaneStatus {
    pub fn of_all(state: &StateDir, panes: &[PaneView]) -> Vec<Self> {
        let mut places = tmux::places(state, panes);
        panes.iter().map(|pane| Self::new(state, pane, places.remove(&pane.name))).collect()
    }

    fn new(state: &StateDir, pane: &PaneView, tmux: Option<String>) -> Self {
        // What a pane asks is unknown if its screen cannot be read, and `read` says why.
        let (asks, ask_id) = Ask::of_pane(state, pane).ok().flatten().map(|ask| (ask.text, ask.id)).unzip();
        Self {
            name: pane.name.clone(),
            agent: pane.agent,
            cwd: pane.cwd.clone(),
            running: pane.running,
            parked: pane.is_parked,
            pid: pane.pid,
            state: pane.state,
            session: pane.session.clone(),
            evidence: pane.evidence,
            inferred: pane.evidence.is_some_and(Evidence::is_inferred),
            unread: pane.is_unread,
            turns: pane.turns,
            signal_lost: pane.signal_lost.clone(),
            not_restored: pane.obstacle.as_ref().map(describe_obstacle),
            conflicts: pane.conflicts.clone(),
            tmux,
            last_outcome: pane.last_outcome(),
            error: replies::latest_error(state, pane),
            background: pane.background,
            asks,
            ask_id,
            context: context_of(pane),
        }
    }
}
