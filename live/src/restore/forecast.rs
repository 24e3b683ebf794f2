//! What a restore would make of a running pane, by the checks that the restore itself runs.

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Gap;
use paneward_engine::{AgentKind, Doubt, PaneView, agents};
use paneward_replay::text::{describe_gap, describe_obstacle};

use super::survey::{check_launch, find_transcript, recorded_launch};
use crate::StateDir;
use crate::process::AgentProcess;

/// Why a running pane would not be `OK` after a restart.
pub struct Risk {
    pub reason: String,
    /// It would be resumed all the same, as `UNPROVEN`.
    pub comes_back: bool,
}

impl Risk {
    /// Completes a sentence that starts with the pane.
    pub fn sentence(&self) -> String {
        let fate = if self.comes_back { "would come back unproven" } else { "would not come back" };
        format!("{fate}: {}", self.reason)
    }
}

/// It reads no transcript: the engine's count of messages has been through the same diagnosis.
pub fn forecast(state: &StateDir, pane: &PaneView) -> Option<Risk> {
    if !pane.running {
        return None;
    }
    let agents = pane.pid.map(AgentProcess::on_terminal_of).unwrap_or_default();
    if agents.len() > usize::from(pane.agent != AgentKind::Shell) {
        let reason = "an agent there is not tracked, as one that is suspended behind another, or whose output is piped";
        return Some(Risk { reason: reason.into(), comes_back: false });
    }
    let is_saved_whole = agents::profile(pane.agent).is_some_and(|agent| agent.saves_history_whole());
    let gap = pane.gap.map(|gap| Risk {
        reason: describe_gap(gap).into(),
        comes_back: matches!(gap, Gap::Unproven(doubt) if doubt != Doubt::Uncounted || !is_saved_whole),
    });
    if gap.as_ref().is_some_and(|risk| !risk.comes_back) {
        return gap;
    }
    let obstacle = obstacle(state, pane).err();
    obstacle.map(|obstacle| Risk { reason: describe_obstacle(&obstacle), comes_back: false }).or(gap)
}

fn obstacle(state: &StateDir, pane: &PaneView) -> Result<(), Obstacle> {
    let (launch, _) = recorded_launch(state, pane).ok_or(Obstacle::NoLaunchRecord)?;
    check_launch(&launch.again(pane.resumes.as_ref()))?;
    pane.resumes.iter().try_for_each(|session| find_transcript(pane, session).map(drop))
}
