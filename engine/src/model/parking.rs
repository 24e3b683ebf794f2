//! Why a pane is not parked, and what a holder is told when it is to be.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::restore::Obstacle;
use super::{Doubt, Millis, Process};

/// Why a pane has not been parked. Its JSON form is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParkRefusal {
    Down,
    NoAgent,
    /// tmux or another host owns the pane's terminal.
    NotInHolder,
    /// The pane's holder was started by a release that could not park.
    OldHolder,
    /// The agent has yet to take input, or its restore has yet to be judged.
    Starting,
    Busy,
    Blocked,
    SignalLost,
    /// A script's prompt is on its way to the agent.
    PromptWaiting,
    /// The pane has been idle for less time than was asked for.
    RecentlyUsed,
    /// A sub-agent or a task of the agent's runs on after its turn.
    BackgroundWork,
    /// The agent's input box may have text in it.
    Draft,
    /// A process that is not one of the agent's own helpers runs in the pane.
    UserProcess {
        pid: u32,
    },
    /// The agent is not the job that has the pane's terminal.
    Suspended,
    /// A restore of the pane would be held.
    Obstacle(Obstacle),
    HistoryLost,
    Unproven(Doubt),
    /// The pane's latest restore did not bring it back as it was.
    NotRestored,
    /// The session's copy could not be brought up to date.
    NotCopied,
    /// A key was pressed, or the agent reported something, after the pane was last looked at.
    Disturbed,
    /// The pane's holder, or the look at its files, took too long.
    TimedOut,
    /// A turn began as the agent was being ended, so the pane is woken again.
    TurnCutOff,
}

impl ParkRefusal {
    /// Whether the pane is simply not among those that "all idle panes" means.
    pub fn is_no_candidate(&self) -> bool {
        matches!(
            self,
            Self::Down
                | Self::NoAgent
                | Self::NotInHolder
                | Self::Starting
                | Self::Busy
                | Self::Blocked
                | Self::PromptWaiting
                | Self::RecentlyUsed
        )
    }
}

/// The engine's order to end an agent. It holds only while nothing has happened in the pane that the engine has not seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParkOrder {
    pub agent: Process,
    /// The `n` of the holder's latest report that the decision rests on.
    pub last_report: u64,
    /// No key may have been pressed for this long.
    pub idle_for: Millis,
}

/// A holder obeys an order only within this long of its being given.
pub const OBEYED_WITHIN: Millis = 2_000;
