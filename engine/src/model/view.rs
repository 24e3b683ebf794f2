//! The engine's state as `status` and `explain` show it.

use serde::{Deserialize, Serialize};

use super::links::Conflict;
use super::parking::ParkRefusal;
use super::restore::Obstacle;
use super::sending::{QueuedPrompt, Stop};
use super::verdict::Gap;
use super::{
    Activity, AgentKind, Evidence, Exit, HolderId, Location, Outcome, PaneName, SessionId, Time, TurnPosition,
};

/// A pane's latest `turn.ended`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Ended {
    pub n: u64,
    pub at: Time,
    pub outcome: Outcome,
}

/// One of a pane's latest turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct EndedTurn {
    pub seq: u64,
    pub end: Ended,
    /// Where its reply is to be read, if that is known.
    pub position: Option<TurnPosition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneState {
    Idle,
    Busy,
    /// Waiting for the user in mid-turn.
    Blocked,
    Down,
}

impl PaneState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy => "busy",
            Self::Blocked => "blocked",
            Self::Down => "down",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneView {
    pub name: PaneName,
    pub holder: HolderId,
    pub agent: AgentKind,
    pub cwd: Location,
    pub home: Option<Location>,
    pub running: bool,
    pub pid: Option<u32>,
    pub exit: Option<Exit>,
    pub state: PaneState,
    pub turns: u64,
    /// When the open turn began. A pane that is busy without one has only seen an Enter.
    pub turn_since: Option<Time>,
    pub activity: Option<Activity>,
    pub session: Option<SessionId>,
    pub evidence: Option<Evidence>,
    pub bound_at: Option<Time>,
    /// The session that a restore would bring back. It may be one that the user has asked to leave.
    #[serde(default)]
    pub resumes: Option<SessionId>,
    /// The agent has had no prompt, so a crash would lose nothing.
    pub untouched: bool,
    pub gap: Option<Gap>,
    /// Why the pane's turns cannot be followed at present.
    pub signal_lost: Option<String>,
    /// The sessions that the evidence cannot tell apart.
    pub ambiguous: Vec<SessionId>,
    /// The pane that holds the session which this pane's agent has open too.
    pub shares_with: Option<PaneName>,
    pub log: Option<LogView>,
    pub last_end: Option<Ended>,
    /// When the pane entered each of its latest states, oldest first.
    #[serde(rename = "spells")]
    pub state_changes: Vec<(Time, PaneState)>,
    /// Why the latest restore did not bring the pane back.
    pub obstacle: Option<Obstacle>,
    /// The files that this pane and another running pane both write.
    pub conflicts: Vec<Conflict>,
    /// Turns that its session's line in the history does not count yet.
    pub unfiled_turns: u64,
    pub sends: Vec<QueuedPrompt>,
    pub is_ready: bool,
    pub is_unread: bool,
    pub is_restoring: bool,
    /// Another host has been told to resume the pane.
    #[serde(default)]
    pub is_handed_over: bool,
    pub fell_in_latest_outage: bool,
    #[serde(default)]
    pub is_parked: bool,
    /// An attempt to park the pane is under way.
    #[serde(default)]
    pub is_parking: bool,
    /// Why the latest attempt did not park the pane.
    #[serde(default)]
    pub not_parked: Option<ParkRefusal>,
    /// Whether a sub-agent or a task runs on after the agent's turn. `None` if the agent does not say.
    #[serde(default)]
    pub background: Option<bool>,
    /// Background work has ended, and until this time the turn may still show in which the agent takes its result.
    #[serde(default)]
    pub follow_up_due: Option<Time>,
    /// The agent has not asked for bracketed paste, so it may read whole lines from the terminal.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_paste: bool,
}

impl PaneView {
    pub fn last_outcome(&self) -> Option<Outcome> {
        self.last_end.map(|end| end.outcome)
    }

    /// Whether the agent is known to do nothing more before its next prompt, as far as it says.
    pub fn is_settled(&self, now: Time) -> bool {
        self.state == PaneState::Idle
            && self.background != Some(true)
            && self.follow_up_due.is_none_or(|due| due <= now)
    }

    /// Why no turn of this pane is going to end, so that a script should stop waiting.
    pub fn stop(&self) -> Option<Stop> {
        match self.state {
            PaneState::Down => Some(Stop::Gone),
            PaneState::Blocked => Some(Stop::Blocked),
            _ if self.signal_lost.is_some() => Some(Stop::SignalLost),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogView {
    /// `None` while the log does not exist.
    pub bytes_read: Option<u64>,
    pub malformed: u64,
}
