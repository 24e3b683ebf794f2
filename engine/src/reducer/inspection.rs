//! Looking into a pane between steps, and leaving panes out of a state that is to be shared.

use super::{Engine, timers};
use crate::model::{Inspection, PaneName, Wait};
use crate::rules::restore::snapshots;
use crate::rules::tracking::{self, folders};
use crate::state::{AgentRun, Pane, State};

impl Engine {
    /// What the engine is weighing for a pane, and what it waits for.
    pub fn inspect(&self, name: &PaneName) -> Inspection {
        let Some(pane) = self.state.panes.get(name) else { return Inspection::default() };
        let mut inspection = Inspection { waits: awaited_answers(&self.state, pane), ..Inspection::default() };
        inspection.waits.extend(timers::running(&self.state, pane));
        inspection.judged_agent_started = snapshots::expected_run(pane).map(AgentRun::started);
        if let Some(run) = pane.active_run() {
            inspection.agent_started = Some(run.started());
            inspection.lines = run.lines.unanswered().map(|line| (line.at, line.submit.clone())).collect();
            inspection.candidates = tracking::standings(&self.state, pane, run);
        }
        inspection
    }

    /// The panes that are looking for their session.
    pub fn seekers(&self) -> impl Iterator<Item = &PaneName> {
        self.state.folders.values().flat_map(|watch| watch.seekers())
    }

    /// Forgets every other pane, and all that belongs to no pane. A pane that stays must keep its folder's other panes.
    pub fn retain_panes(&mut self, keeps: impl Fn(&PaneName) -> bool) {
        self.state.retain_panes(keeps);
    }
}

fn awaited_answers(state: &State, pane: &Pane) -> Vec<Wait> {
    let is_reading = pane.active_run().is_some_and(|run| !folders::has_read_everything(state, pane.name(), run));
    let answers = [
        (pane.reads.is_under_way(), "The daemon has read the pane's files and process again."),
        (is_reading, "The daemon has listed the agent's folder, and has read each log there that matters."),
        (pane.runs().any(|run| run.messages.is_counting()), "The daemon has counted the conversation's messages."),
        (pane.runs().any(|run| run.rivals.is_searching()), "The daemon has searched for other conversations."),
    ];
    answers
        .into_iter()
        .filter(|(is_awaited, _)| *is_awaited)
        .map(|(_, outcome)| Wait { outcome, until: None })
        .collect()
}
