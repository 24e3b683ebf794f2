//! What a restore would make of a running pane, by the checks that the restore itself runs.

use paneward_engine::PaneView;
use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Gap;
use paneward_replay::words::{describe_gap, describe_obstacle};

use super::survey::{check_launch, find_transcript};
use crate::StateDir;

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
    let is_saved_whole = pane.agent.profile().is_some_and(|agent| agent.saves_history_whole());
    let gap = pane.gap.map(|gap| Risk {
        reason: describe_gap(gap).into(),
        comes_back: matches!(gap, Gap::Unproven(doubt) if doubt != paneward_engine::Doubt::Uncounted || !is_saved_whole),
    });
    if gap.as_ref().is_some_and(|risk| !risk.comes_back) {
        return gap;
    }
    let obstacle = obstacle(state, pane).err();
    obstacle.map(|obstacle| Risk { reason: describe_obstacle(&obstacle), comes_back: false }).or(gap)
}

fn obstacle(state: &StateDir, pane: &PaneView) -> Result<(), Obstacle> {
    let (launch, _) = state.holder(&pane.holder).launch_of(pane.agent).ok_or(Obstacle::NoLaunchRecord)?;
    check_launch(&launch.again(pane.resumes.as_ref()))?;
    pane.resumes.iter().try_for_each(|session| find_transcript(pane, session).map(drop))
}
