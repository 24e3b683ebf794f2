//! What the user has done since the agent entered its present session, whether or not that session is known.

use crate::model::{Switch, Time};

#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct SessionUse {
    pub(super) entered_at: Time,
    pub(super) is_fresh: bool,
    pub(super) has_prompt: bool,
    pub(super) has_submit: bool,
    pub(super) has_switched: bool,
}

impl SessionUse {
    pub(super) fn new(entered_at: Time, is_fresh: bool, shows_keys: bool) -> Self {
        // Where keys are not shown, any line may have been submitted.
        Self { entered_at, is_fresh, has_prompt: false, has_submit: !shows_keys, has_switched: false }
    }

    /// When the agent started, or last left a session. A session that was born earlier has a history.
    pub(crate) fn entered_at(&self) -> Time {
        self.entered_at
    }

    pub(crate) fn set_entered_at(&mut self, entered_at: Time) {
        self.entered_at = entered_at;
    }

    /// Whether the session was seen to start empty.
    pub(crate) fn is_fresh(&self) -> bool {
        self.is_fresh
    }

    /// Whether the session has a prompt, or must be assumed to.
    pub(crate) fn has_prompt(&self) -> bool {
        self.has_prompt
    }

    pub(crate) fn note_prompt(&mut self) {
        self.has_prompt = true;
    }

    /// Whether any line has been submitted. Even one that looked like a command may have been a prompt.
    pub(crate) fn has_submit(&self) -> bool {
        self.has_submit
    }

    pub(crate) fn note_submit(&mut self) {
        self.has_submit = true;
    }

    /// Whether the agent has been in another session, or in none.
    pub(crate) fn has_switched(&self) -> bool {
        self.has_switched
    }

    pub(crate) fn note_switch(&mut self) {
        self.has_switched = true;
    }

    /// Whether the agent is in the empty session that it started with.
    pub(crate) fn is_first_and_fresh(&self) -> bool {
        self.is_fresh && !self.has_switched
    }

    /// Says what kind of session the agent has just gone to, and whether a line may have been submitted there.
    pub(crate) fn note_destination(&mut self, switch: Switch, has_submit: bool) {
        self.is_fresh = switch == Switch::ToEmpty;
        self.has_prompt |= switch == Switch::ToEarlier;
        self.has_submit = has_submit;
    }
}
