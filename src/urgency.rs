//! How much a pane needs the user.

use paneward_engine::{PaneState, PaneView};

/// The most pressing comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Blocked,
    Down,
    /// The pane has lost its signal, or has a write conflict.
    InTrouble,
    /// A turn has ended, and the user has not looked at the pane since.
    Unread,
    Busy,
    Idle,
    Parked,
}

impl Urgency {
    pub const ALL: [Self; 7] =
        [Self::Blocked, Self::Down, Self::InTrouble, Self::Unread, Self::Busy, Self::Idle, Self::Parked];

    pub fn of(pane: &PaneView) -> Self {
        match pane.state {
            PaneState::Blocked => Self::Blocked,
            PaneState::Down => Self::Down,
            _ if pane.signal_lost.is_some() || !pane.conflicts.is_empty() => Self::InTrouble,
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
            Self::Unread => "done",
            Self::Busy => "busy",
            Self::Idle => "idle",
            Self::Parked => "parked",
        }
    }

    /// What stands before the pane's name, if the pane needs the user.
    pub fn mark(self) -> Option<&'static str> {
        match self {
            Self::Blocked | Self::Down | Self::InTrouble => Some("!"),
            Self::Unread => Some("*"),
            Self::Busy | Self::Idle | Self::Parked => None,
        }
    }

    /// Whether an agent is waiting for the user's answer or next prompt.
    pub fn awaits_user(self) -> bool {
        matches!(self, Self::Blocked | Self::Unread)
    }
}
