//! Whether the user is looking at a pane, and has seen its latest turn.

use crate::model::Attention;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Focus {
    pub(super) is_focused: bool,
    pub(super) is_unread: bool,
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
            Attention::Away => self.is_focused = false,
        }
    }

    pub(crate) fn note_turn_end(&mut self) {
        self.is_unread = !self.is_focused;
    }
}
