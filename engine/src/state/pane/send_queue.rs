//! The prompts that scripts have sent to a pane, oldest first. A prompt stays until its sender leaves.

use serde::{Deserialize, Serialize};

use crate::model::sending::{QueuedPrompt, Stage};
use crate::model::{Millis, Time, TurnPosition};

const MAX_QUEUED_PROMPTS: usize = 256;
/// After a restart of the daemon, a sender has this long to ask again.
const SENDER_RETURNS_WITHIN: Millis = 60_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct SendQueue(Vec<QueuedPrompt>);

impl SendQueue {
    pub(crate) fn all(&self) -> &[QueuedPrompt] {
        &self.0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() >= MAX_QUEUED_PROMPTS
    }

    pub(crate) fn get(&self, ticket: u64) -> Option<&QueuedPrompt> {
        self.0.iter().find(|prompt| prompt.ticket == ticket)
    }

    fn get_mut(&mut self, ticket: u64) -> Option<&mut QueuedPrompt> {
        self.0.iter_mut().find(|prompt| prompt.ticket == ticket)
    }

    /// The prompt that all later ones wait for. One that was taken stays first until its sender has read the reply.
    pub(crate) fn first_in_line(&self) -> Option<&QueuedPrompt> {
        self.0.iter().find(|prompt| match prompt.stage {
            Stage::Failed(_) => false,
            // The sender may have got its reply and left while no daemon was there to see it.
            Stage::Taken { .. } => prompt.sender_due.is_none(),
            Stage::Waiting { .. } | Stage::Typing | Stage::Typed { .. } => true,
        })
    }

    /// Whether a host has been asked to type a prompt, and has not said that it did.
    pub(crate) fn has_prompt_on_its_way(&self) -> bool {
        self.0.iter().any(|prompt| prompt.may_be_typed || prompt.stage == Stage::Typing)
    }

    /// The prompt that was typed at that time, if its turn has not been seen yet.
    pub(crate) fn typed_at(&self, at: Time) -> Option<&QueuedPrompt> {
        self.0.iter().find(|prompt| prompt.stage == Stage::Typed { at })
    }

    pub(crate) fn push(&mut self, ticket: u64, is_command: bool) {
        debug_assert!(self.get(ticket).is_none(), "a prompt that is queued twice would be typed twice");
        self.0.push(QueuedPrompt {
            ticket,
            stage: Stage::Waiting { has_draft: false },
            is_command,
            due: None,
            sender_due: None,
            position: None,
            has_other_text: false,
            is_abandoned: false,
            may_be_typed: false,
            is_unanswered: false,
        });
    }

    pub(crate) fn remove(&mut self, ticket: u64) {
        self.0.retain(|prompt| prompt.ticket != ticket);
    }

    /// `due` is when the new stage times out.
    pub(crate) fn set_stage(&mut self, ticket: u64, stage: Stage, due: Option<Time>) {
        let Some(prompt) = self.get_mut(ticket) else { return };
        if let Stage::Failed(_) = stage {
            prompt.may_be_typed = !matches!(prompt.stage, Stage::Waiting { .. });
            prompt.is_unanswered = prompt.stage == Stage::Typing;
        }
        prompt.stage = stage;
        prompt.due = due;
    }

    /// The prompt has started the turn that will end as `seq`.
    pub(crate) fn note_taken(&mut self, ticket: u64, seq: u64, position: Option<TurnPosition>, has_other_text: bool) {
        let Some(prompt) = self.get_mut(ticket) else { return };
        prompt.stage = Stage::Taken { seq: Some(seq) };
        prompt.due = None;
        prompt.position = position;
        // An agent expands a command into other text by design.
        prompt.has_other_text = has_other_text && !prompt.is_command;
    }

    /// Marks each sent turn as abandoned that is not among the pane's `ended_turns`. Call this when no turn is open, or
    /// another begins: a sent turn that has not ended by then never will.
    pub(crate) fn abandon_turns_after(&mut self, ended_turns: u64) {
        for prompt in &mut self.0 {
            if matches!(prompt.stage, Stage::Taken { seq: Some(seq) } if seq > ended_turns) {
                prompt.is_abandoned = true;
            }
        }
    }

    /// A new driver has none of the texts, so untyped prompts are dropped, and the rest wait for their senders.
    pub(crate) fn await_senders(&mut self, now: Time) {
        self.0.retain(|prompt| !matches!(prompt.stage, Stage::Waiting { .. }));
        for prompt in &mut self.0 {
            prompt.sender_due = Some(now + SENDER_RETURNS_WITHIN);
        }
    }

    pub(crate) fn note_sender_back(&mut self, ticket: u64) {
        if let Some(prompt) = self.get_mut(ticket) {
            prompt.sender_due = None;
        }
    }

    /// Drops the prompts whose senders have not come back in time.
    pub(crate) fn drop_without_sender(&mut self, now: Time) {
        self.0.retain(|prompt| prompt.sender_due.is_none_or(|due| due > now));
    }
}
