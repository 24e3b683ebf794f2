//! What a restore would make of a running or parked pane, by the checks that the restore itself runs.

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Gap;
use paneward_engine::{AgentKind, Doubt, PaneView, agents};
use paneward_replay::text::{describe_gap, describe_obstacle};

use super::calls::peek_verdicts;
use super::checks::{check_launch, find_transcript, recorded_launch, relaunch};
use super::shortfall::{Shortfall, proofs_of};
use crate::copies::Recovery;
use crate::process::AgentProcess;
use crate::{Error, StateDir};

/// What a restart would do to a running pane, where that is more than a plain resume.
pub struct Risk {
    pub fate: Fate,
    pub reason: String,
    /// The pane's copy was read, which is slow for a long conversation.
    pub has_read_copy: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// Its store has lost messages, and it would be `OK` because its copy has them.
    Recovered,
    Unproven,
    /// It would be `HISTORY LOST`, or be held if no message is left.
    Incomplete,
    Held,
}

impl Risk {
    fn new(fate: Fate, reason: impl Into<String>) -> Self {
        Self { fate, reason: reason.into(), has_read_copy: false }
    }

    /// Completes a sentence whose subject is the pane.
    pub fn sentence(&self) -> String {
        let fate = match self.fate {
            Fate::Recovered => "would come back whole from paneward's copy",
            Fate::Unproven => "would come back unproven",
            Fate::Incomplete => "would not come back whole",
            Fate::Held => "would not come back",
        };
        format!("{fate}: {}", self.reason)
    }
}

/// Returns the worst risk. No transcript is read unless it has lost something, because the engine's count of messages
/// comes from the same diagnosis that a restore makes.
pub fn forecast(state: &StateDir, pane: &PaneView) -> Option<Risk> {
    if !pane.running && !pane.is_parked {
        return None;
    }
    if has_untracked_agent(pane) {
        let reason = "an agent there is not tracked, as one that is suspended behind another, or whose output is piped";
        return Some(Risk::new(Fate::Held, reason));
    }
    let gap_risk = pane.gap.map(|gap| risk_of_gap(gap, pane.agent));
    if matches!(pane.gap, Some(Gap::NoIdentity | Gap::NoLaunchRecord)) {
        return gap_risk;
    }
    if let Err(obstacle) = check_launch_record(state, pane) {
        return Some(risk_of_obstacle(&obstacle));
    }
    let loss = match pane.gap {
        Some(gap @ (Gap::HistoryLost | Gap::NothingResumable)) => risk_of_gap(gap, pane.agent),
        _ => match pane.resumes.as_ref().map(|session| find_transcript(pane, None, session)) {
            Some(Err(obstacle)) => risk_of_obstacle(&obstacle),
            _ => return gap_risk,
        },
    };
    Some(allow_for_copy(state, pane, loss))
}

fn has_untracked_agent(pane: &PaneView) -> bool {
    let Some(pid) = pane.pid else { return false };
    let tracked_agents = if pane.agent == AgentKind::Shell { 0 } else { 1 };
    AgentProcess::on_terminal_of(pid).len() > tracked_agents
}

fn risk_of_gap(gap: Gap, agent: AgentKind) -> Risk {
    let saves_history_whole = agents::profile(agent).is_some_and(|agent| agent.saves_history_whole());
    let fate = match gap {
        // An agent that saves its history whole would overwrite what it cannot load, so a restore holds it.
        Gap::Unproven(Doubt::Uncounted) if saves_history_whole => Fate::Held,
        Gap::Unproven(_) => Fate::Unproven,
        Gap::HistoryLost => Fate::Incomplete,
        Gap::NoIdentity | Gap::NothingResumable | Gap::NoLaunchRecord => Fate::Held,
    };
    Risk::new(fate, describe_gap(gap))
}

fn risk_of_obstacle(obstacle: &Obstacle) -> Risk {
    Risk::new(Fate::Held, describe_obstacle(obstacle))
}

fn check_launch_record(state: &StateDir, pane: &PaneView) -> Result<(), Obstacle> {
    let recorded = recorded_launch(state, pane).ok_or(Obstacle::NoLaunchRecord)?;
    check_launch(&relaunch(recorded.launch, pane.resumes.as_ref(), None))
}

/// What is left of the risk of a `loss` once a restore has put the pane's copy back.
fn allow_for_copy(state: &StateDir, pane: &PaneView, loss: Risk) -> Risk {
    let Some(recovery) = Recovery::of_pane(state, pane, None) else { return loss };
    let risk = match risk_after_recovery(state, pane, &recovery) {
        Ok(risk) => risk.unwrap_or(loss),
        Err(error) => Risk { reason: format!("{}, and {error}", loss.reason), ..loss },
    };
    Risk { has_read_copy: true, ..risk }
}

/// `None` if the copy would not make up for the loss.
fn risk_after_recovery(state: &StateDir, pane: &PaneView, recovery: &Recovery) -> Result<Option<Risk>, Error> {
    let Some(judgement) = peek_verdicts(state, std::slice::from_ref(&pane.name))?.pop() else { return Ok(None) };
    // The pane may still owe what it had before an earlier outage, as well as what it has had since.
    let owed: Vec<_> = [judgement.before].into_iter().chain(judgement.after).collect();
    let Some(counted) = recovery.count_after_put_back(&proofs_of(&owed))? else { return Ok(None) };
    Ok(match Shortfall::against(owed, Some(counted)) {
        None => Some(Risk::new(Fate::Recovered, "its agent's own store has lost messages")),
        Some(Shortfall::Unproven(doubt)) => Some(Risk::new(Fate::Unproven, describe_gap(Gap::Unproven(doubt)))),
        Some(Shortfall::Fewer { .. } | Shortfall::Altered) => None,
    })
}
