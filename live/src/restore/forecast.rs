//! What a restore would make of a running or parked pane, by the checks that the restore itself runs.

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Gap;
use paneward_engine::{AgentKind, Doubt, PaneView, agents};
use paneward_replay::text::{describe_gap, describe_obstacle};

use super::checks::{check_launch, find_transcript, recorded_launch, relaunch};
use crate::StateDir;
use crate::process::AgentProcess;

/// Why a running pane would not be `OK` after a restart.
pub struct Risk {
    pub reason: String,
    /// The pane would be resumed all the same, as `UNPROVEN`.
    pub comes_back: bool,
}

impl Risk {
    /// Completes a sentence whose subject is the pane.
    pub fn sentence(&self) -> String {
        let fate = if self.comes_back { "would come back unproven" } else { "would not come back" };
        format!("{fate}: {}", self.reason)
    }
}

/// Returns the worst risk. No transcript is read, because the engine's count of messages comes from the same diagnosis
/// that a restore makes.
pub fn forecast(state: &StateDir, pane: &PaneView) -> Option<Risk> {
    if !pane.running && !pane.is_parked {
        return None;
    }
    if has_untracked_agent(pane) {
        let reason = "an agent there is not tracked, as one that is suspended behind another, or whose output is piped";
        return Some(Risk { reason: reason.into(), comes_back: false });
    }
    let gap_risk = pane.gap.map(|gap| risk_of_gap(gap, pane.agent));
    if gap_risk.as_ref().is_some_and(|risk| !risk.comes_back) {
        return gap_risk;
    }
    match check_records(state, pane) {
        Ok(()) => gap_risk,
        Err(obstacle) => Some(Risk { reason: describe_obstacle(&obstacle), comes_back: false }),
    }
}

fn has_untracked_agent(pane: &PaneView) -> bool {
    let Some(pid) = pane.pid else { return false };
    let tracked_agents = if pane.agent == AgentKind::Shell { 0 } else { 1 };
    AgentProcess::on_terminal_of(pid).len() > tracked_agents
}

fn risk_of_gap(gap: Gap, agent: AgentKind) -> Risk {
    let comes_back = match gap {
        // An agent that saves its history whole would overwrite what it cannot load, so a restore holds it.
        Gap::Unproven(Doubt::Uncounted) => !agents::profile(agent).is_some_and(|agent| agent.saves_history_whole()),
        Gap::Unproven(_) => true,
        _ => false,
    };
    Risk { reason: describe_gap(gap).into(), comes_back }
}

fn check_records(state: &StateDir, pane: &PaneView) -> Result<(), Obstacle> {
    let recorded = recorded_launch(state, pane).ok_or(Obstacle::NoLaunchRecord)?;
    check_launch(&relaunch(recorded.launch, pane.resumes.as_ref(), None))?;
    if let Some(session) = &pane.resumes {
        find_transcript(pane, session)?;
    }
    Ok(())
}
