//! A landmark describes the last turn that was read of a log. When the log is read anew, that turn must still be in it.
//!
//! This finds a cut that a count of messages misses, because somebody has written as many new messages since.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Outcome, Prompt, Submit};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Landmark {
    prompt: Option<Digest>,
    /// The log has a record of the turn's completion. An end without a record may look different on another read.
    is_completed: bool,
    position: Option<usize>,
}

impl Landmark {
    pub(super) fn new(prompt: &Prompt, position: Option<usize>) -> Self {
        Self { prompt: prompt.digest.clone(), is_completed: false, position }
    }

    pub(super) fn set_prompt(&mut self, prompt: &Prompt) {
        self.prompt.clone_from(&prompt.digest);
    }

    pub(super) fn set_completed(&mut self, is_completed: bool) {
        self.is_completed = is_completed;
    }

    /// How many turns came before this one, if the log was read from its start.
    pub(super) fn position(&self) -> Option<usize> {
        self.position
    }

    /// How many turns there are up to and including this one.
    pub(super) fn turns_so_far(&self) -> Option<usize> {
        Some(self.position? + 1)
    }

    pub(super) fn is_first_turn_without_prompt(&self) -> bool {
        self.position == Some(0) && self.prompt.is_none()
    }

    pub(crate) fn prompt(&self) -> Option<&Digest> {
        self.prompt.as_ref()
    }

    pub(crate) fn has_prompt(&self, submit: &Submit) -> bool {
        self.prompt.is_some() && self.prompt == submit.digest
    }

    /// Whether a turn with this prompt and outcome may be the same turn.
    pub(super) fn matches(&self, prompt: &Prompt, outcome: Option<Outcome>) -> bool {
        let has_same_prompt = self.prompt.is_none() || self.prompt == prompt.digest;
        let has_same_end = !self.is_completed || outcome == Some(Outcome::Completed);
        has_same_prompt && has_same_end
    }
}
