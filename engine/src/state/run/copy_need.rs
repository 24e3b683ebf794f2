//! Whether the driver must be asked to bring the copy of a run's session up to date.

use serde::{Deserialize, Serialize};

use crate::model::Millis;
use crate::state::tolerances::LATE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub(crate) struct CopyNeed {
    is_stale: bool,
    has_turn_ended: bool,
    /// The latest request said that the agent is at work.
    was_at_work: bool,
    was_cleared: bool,
    expects_turn: bool,
}

impl CopyNeed {
    pub(super) fn stale() -> Self {
        Self { is_stale: true, ..Self::default() }
    }

    pub(crate) fn note_change(&mut self) {
        self.is_stale = true;
    }

    /// A count has shown that the user's clearing of the history has reached the store.
    pub(super) fn note_cleared(&mut self) {
        self.was_cleared = true;
    }

    pub(crate) fn was_cleared(&self) -> bool {
        self.was_cleared
    }

    /// A prompt may have been submitted that nothing waits for, so only the store will show its turn.
    pub(crate) fn expect_unawaited_turn(&mut self) {
        self.is_stale = true;
        self.expects_turn = true;
    }

    /// For how long the store must be polled, whatever the agent seems to do.
    pub(crate) fn poll_for(&self) -> Millis {
        if self.expects_turn { 2 * LATE } else { 0 }
    }

    pub(crate) fn note_turn_end(&mut self) {
        self.is_stale = true;
        self.has_turn_ended = true;
    }

    pub(super) fn is_idle(&self) -> bool {
        *self == Self::default()
    }

    /// The driver goes on copying while the agent is at work, so it must also hear when that ends.
    pub(crate) fn needs_request(&self, is_at_work: bool) -> bool {
        self.is_stale || is_at_work != self.was_at_work
    }

    /// Returns whether the copy is urgent.
    pub(crate) fn note_request(&mut self, is_at_work: bool) -> bool {
        let is_urgent = self.has_turn_ended || !is_at_work;
        *self = Self { was_at_work: is_at_work, ..Self::default() };
        is_urgent
    }
}
