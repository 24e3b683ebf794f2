//! Whether the user is looking at a pane, and has seen its latest turn.

use crate::model::{Attention, Millis, Time};

/// Many terminals never say that they have the focus. A user is taken to be watching for this long after an Enter.
const WATCHES_FOR: Millis = 5_000;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Focus {
    pub(super) is_focused: bool,
    pub(super) is_unread: bool,
    /// The user has come to the pane, and is not known to have left.
    pub(super) is_visited: bool,
    /// The user's latest Enter of that visit.
    pub(super) typed_at: Option<Time>,
}

impl Focus {
    pub(crate) fn is_focused(&self) -> bool {
        self.is_focused
    }

    /// Whether a turn has ended since the user was last there.
    pub(crate) fn is_unread(&self) -> bool {
        self.is_unread
    }

    pub(crate) fn note_attention(&mut self, attention: Attention) {
        match attention {
            Attention::Focused => {
                self.is_focused = true;
                self.is_unread = false;
            }
            Attention::Visited => self.is_unread = false,
            Attention::Away => {
                self.is_focused = false;
                self.typed_at = None;
            }
        }
        self.is_visited = attention != Attention::Away;
    }

    pub(crate) fn mark_read(&mut self) {
        self.is_unread = false;
    }

    /// Without a visit, the key was a script's.
    pub(crate) fn note_enter(&mut self, at: Time) {
        if self.is_visited {
            self.typed_at = Some(at);
        }
    }

    pub(crate) fn note_turn_end(&mut self, now: Time) {
        let has_just_typed = self.typed_at.take().is_some_and(|at| now - at <= WATCHES_FOR);
        self.is_unread = !self.is_focused && !has_just_typed;
    }
}
