//! The turn that a run is in.

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::state::followed_log::SeenTurn;

/// A turn whose start has been announced, and whose end has not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct OpenTurn {
    /// When its prompt was submitted, or else when it was seen.
    pub since: Time,
    pub announced: Time,
    /// This pane's process is known to run the turn, rather than a second writer of the same log.
    #[serde(rename = "ours")]
    pub is_own: bool,
    #[serde(rename = "blocked")]
    pub is_blocked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct TurnTracker {
    pub(super) open: Option<OpenTurn>,
    pub(super) unexplained: Option<SeenTurn>,
    pub(super) interrupts: [Time; 2],
}

impl TurnTracker {
    pub(crate) fn open_turn(&self) -> Option<&OpenTurn> {
        self.open.as_ref()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(crate) fn begin(&mut self, turn: OpenTurn) {
        self.open = Some(turn);
    }

    /// Takes the open turn, so that its end can be announced.
    pub(crate) fn end(&mut self) -> Option<OpenTurn> {
        let turn = self.open.take()?;
        self.interrupts = [Time::default(); 2];
        Some(turn)
    }

    /// Drops the open turn without an end, because it can no longer be followed or was not this pane's.
    pub(crate) fn forget_open_turn(&mut self) {
        self.open = None;
    }

    pub(crate) fn mark_open_turn_as_own(&mut self) {
        if let Some(turn) = &mut self.open {
            turn.is_own = true;
        }
    }

    /// Returns true if a turn is open and this changes it.
    pub(crate) fn set_blocked(&mut self, is_blocked: bool) -> bool {
        let Some(turn) = &mut self.open else { return false };
        let has_changed = turn.is_blocked != is_blocked;
        turn.is_blocked = is_blocked;
        has_changed
    }

    /// The latest turn, if no submitted line explained it. That line's report may still be on its way.
    pub(crate) fn unexplained_turn(&self) -> Option<&SeenTurn> {
        self.unexplained.as_ref()
    }

    pub(crate) fn set_unexplained_turn(&mut self, turn: Option<SeenTurn>) {
        self.unexplained = turn;
    }

    pub(crate) fn take_unexplained_turn(&mut self) -> Option<SeenTurn> {
        self.unexplained.take()
    }

    /// The last two presses of Ctrl-C since a turn last ended, older first.
    pub(crate) fn interrupts(&self) -> [Time; 2] {
        self.interrupts
    }

    pub(crate) fn note_interrupt(&mut self, at: Time) {
        self.interrupts = [self.interrupts[1], at];
    }
}
