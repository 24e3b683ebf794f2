//! How much a pane needs the user.

use paneward_engine::{Outcome, PaneState, PaneView};
use paneward_fleet_engine::wire::PaneSummary;

/// The most pressing comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Blocked,
    Down,
    /// The pane has lost its signal, or has a write conflict.
    InTrouble,
    /// The latest turn has failed, and the user has not looked at the pane since.
    Failed,
    /// A turn has ended, and the user has not looked at the pane since.
    Unread,
    Busy,
    /// The turn has ended, and a sub-agent or a command of the agent runs on.
    Background,
    Idle,
    Parked,
}

/// What a pane's urgency follows from.
struct Signs {
    state: PaneState,
    is_in_trouble: bool,
    is_unread: bool,
    is_parked: bool,
    last_outcome: Option<Outcome>,
    background: Option<bool>,
}

impl Urgency {
    pub const ALL: [Self; 9] = [
        Self::Blocked,
        Self::Down,
        Self::InTrouble,
        Self::Failed,
        Self::Unread,
        Self::Busy,
        Self::Background,
        Self::Idle,
        Self::Parked,
    ];

    pub fn of(pane: &PaneView) -> Self {
        Self::of_signs(Signs {
            state: pane.state,
            is_in_trouble: pane.signal_lost.is_some() || !pane.conflicts.is_empty(),
            is_unread: pane.is_unread,
            is_parked: pane.is_parked,
            last_outcome: pane.last_outcome(),
            background: pane.background,
        })
    }

    /// For a pane of another machine.
    pub fn of_summary(pane: &PaneSummary) -> Self {
        Self::of_signs(Signs {
            state: pane.state,
            is_in_trouble: pane.signal_lost.is_some() || pane.has_conflict,
            is_unread: pane.unread,
            is_parked: pane.parked,
            last_outcome: pane.last_outcome,
            background: pane.background,
        })
    }

    fn of_signs(pane: Signs) -> Self {
        match pane.state {
            PaneState::Blocked => Self::Blocked,
            PaneState::Down => Self::Down,
            _ if pane.is_in_trouble => Self::InTrouble,
            PaneState::Idle if pane.is_unread && pane.last_outcome == Some(Outcome::Failed) => Self::Failed,
            PaneState::Idle if pane.background == Some(true) => Self::Background,
            PaneState::Idle if pane.is_unread => Self::Unread,
            PaneState::Busy => Self::Busy,
            PaneState::Idle if pane.is_parked => Self::Parked,
            PaneState::Idle => Self::Idle,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Down => "down",
            Self::InTrouble => "in trouble",
            Self::Failed => "failed",
            Self::Background => "background",
            Self::Unread => "done",
            Self::Busy => "busy",
            Self::Idle => "idle",
            Self::Parked => "parked",
        }
    }

    /// What stands before the pane's name, if the pane needs the user.
    pub fn mark(self) -> Option<&'static str> {
        match self {
            Self::Blocked | Self::Down | Self::InTrouble | Self::Failed => Some("!"),
            Self::Unread => Some("*"),
            Self::Busy | Self::Background | Self::Idle | Self::Parked => None,
        }
    }

    /// Whether an agent is waiting for the user's answer or next prompt.
    pub fn awaits_user(self) -> bool {
        matches!(self, Self::Blocked | Self::Failed | Self::Unread)
    }
}

/// The word for a pane's state, which says more than `idle` if its latest turn failed or its work goes on.
pub fn state_word(pane: &PaneView) -> &'static str {
    match pane.state {
        _ if pane.is_parked => "parked",
        PaneState::Idle if pane.background == Some(true) => "background",
        PaneState::Idle if pane.last_outcome() == Some(Outcome::Failed) => "failed",
        state => state.name(),
    }
}

/// Such work may never end, as a server does not, so the turn must not go unnoticed.
pub fn has_unread_turn_in_background(pane: &PaneView) -> bool {
    Urgency::of(pane) == Urgency::Background && pane.is_unread
}
