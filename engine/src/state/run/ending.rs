//! How a run ended: whether the user quit it, and whether it was in mid-turn.

use serde::{Deserialize, Serialize};

use crate::model::{Millis, Time};

/// A key that cannot have quit the agent, such as the Enter of a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct KeyWithOtherPurpose {
    /// When it was pressed, put later by the length of each outage since. The clock may jump between two daemons, so
    /// only the time that one of them saw pass is certain.
    pub at: Time,
    pub is_from_earlier_daemon: bool,
}

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Ending {
    pub(super) was_cut_off: bool,
    pub(super) may_be_cut_off: bool,
    pub(super) was_quit: bool,
    pub(super) key_with_other_purpose: Option<KeyWithOtherPurpose>,
    pub(super) last_choice_at: Option<Time>,
}

impl Ending {
    /// Whether the agent ended in mid-turn.
    pub(crate) fn was_cut_off(&self) -> bool {
        self.was_cut_off
    }

    /// Whether the agent ended in mid-turn, or nothing shows that it did not.
    pub(crate) fn may_be_cut_off(&self) -> bool {
        self.may_be_cut_off
    }

    pub(crate) fn note_cut_off(&mut self) {
        self.was_cut_off = true;
        self.may_be_cut_off = true;
    }

    pub(crate) fn note_possible_cut_off(&mut self) {
        self.may_be_cut_off = true;
    }

    /// Whether a key seems to have ended the agent.
    pub(crate) fn was_quit(&self) -> bool {
        self.was_quit
    }

    pub(crate) fn set_quit(&mut self, was_quit: bool) {
        self.was_quit = was_quit;
    }

    pub(crate) fn was_surely_quit(&self) -> bool {
        self.was_quit && !self.may_be_cut_off
    }

    /// The user has gone on working without the agent, which counts as having quit it.
    pub(crate) fn note_user_went_on(&mut self) {
        self.was_quit = true;
        self.was_cut_off = false;
        self.may_be_cut_off = false;
    }

    /// The latest reported key, if that cannot have quit the agent.
    pub(crate) fn key_with_other_purpose(&self) -> Option<KeyWithOtherPurpose> {
        self.key_with_other_purpose
    }

    /// When the latest reported key was pressed, if that was an Enter on an empty line.
    pub(crate) fn last_choice_at(&self) -> Option<Time> {
        self.last_choice_at
    }

    pub(crate) fn note_key(&mut self, at: Time, is_choice: bool, has_other_purpose: bool) {
        self.last_choice_at = is_choice.then_some(at);
        self.key_with_other_purpose =
            has_other_purpose.then_some(KeyWithOtherPurpose { at, is_from_earlier_daemon: false });
    }

    pub(crate) fn skip_outage(&mut self, length: Millis) {
        if let Some(key) = &mut self.key_with_other_purpose {
            key.at = key.at + length;
            key.is_from_earlier_daemon = true;
        }
    }
}
