//! The one turn counter, which every agent shares. It takes [`Fact`]s and emits the [`Edge`]s of turns.

use serde::{Deserialize, Serialize};

use crate::model::{Fact, Outcome, Prompt};

/// The start or the end of a turn. `Began` and `Ended` strictly alternate.
#[derive(Debug, PartialEq)]
pub(crate) enum Edge {
    Began(Prompt),
    /// The prompt of a turn that began without one.
    Said(Prompt),
    Ended(Outcome),
}

/// Follows one log's facts, and knows whether a turn is open. The journal stores its fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Counter {
    /// A turn has begun and not ended.
    open: bool,
    /// The last output of the model in the open turn was a finished answer.
    answered: bool,
    /// The last output of the model in the open turn was text that may have been its whole answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spoke: bool,
    /// How the open turn ends if nothing follows. See [`Fact::Halted`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    halted: Option<Outcome>,
    /// The open turn waits at a dialog.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    asks: bool,
    /// This log has records that mark the start of a turn, so a prompt alone does not start one.
    marks_starts: bool,
    /// The last fact was the first half of a start.
    half: Option<Half>,
    /// A prompt or command that starts a turn if the model goes on to answer it.
    tentative: Option<Prompt>,
}

/// Some logs start a turn with two records, an opening and a prompt, in either order. This is the one that came first,
/// while the other may still follow.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Half {
    Opening,
    Prompt,
}

impl Counter {
    /// Takes the log's next fact, and emits the edges that it causes.
    pub(crate) fn push(&mut self, fact: Fact, mut emit: impl FnMut(Edge)) {
        // Only a header may come between the two halves of a start.
        if matches!(fact, Fact::Header { .. } | Fact::Directory { .. }) {
            return;
        }
        let first_half = self.half.take();

        match fact {
            Fact::Start(prompt) => {
                self.marks_starts = true;
                self.begin(prompt, emit);
            }
            Fact::Opening => {
                self.marks_starts = true;
                if first_half == Some(Half::Prompt) {
                    // The prompt has begun this turn already.
                } else if let Some(prompt) = self.tentative.take() {
                    self.begin(prompt, emit);
                } else {
                    self.begin(Prompt::default(), emit);
                    self.half = Some(Half::Opening);
                }
            }
            Fact::Unmarked(prompt) if first_half == Some(Half::Opening) => emit(Edge::Said(prompt)),
            Fact::Unmarked(prompt) if !self.marks_starts => {
                self.begin(prompt, emit);
                self.half = Some(Half::Prompt);
            }
            Fact::Joining(prompt) => {
                if !self.open || self.answered || self.spoke {
                    self.begin(prompt, emit);
                }
            }
            Fact::Unmarked(prompt) | Fact::Tentative(prompt) => {
                // An agent that does not mark its turns runs a command only between them.
                self.answered |= self.spoke && !self.marks_starts;
                let steers_open_turn = self.open && self.marks_starts;
                if !steers_open_turn {
                    self.tentative = Some(prompt);
                }
            }
            Fact::Progress | Fact::Answered | Fact::Spoke => {
                if let Some(prompt) = self.tentative.take() {
                    self.begin(prompt, &mut emit);
                }
                self.answered = self.open && fact == Fact::Answered;
                self.spoke = self.open && fact == Fact::Spoke;
                self.halted = None;
                self.asks = false;
            }
            Fact::Asking(asks) => self.asks = self.open && asks,
            Fact::Halted(outcome) => {
                if self.open {
                    self.halted = Some(outcome);
                    self.answered = false;
                    self.spoke = false;
                }
            }
            Fact::End(outcome) => {
                // An API error counts as the model's answer to a tentative prompt. Any other end drops that prompt.
                if let Some(prompt) = self.tentative.take()
                    && outcome == Outcome::Failed
                {
                    self.begin(prompt, &mut emit);
                }
                if self.cut_off().is_some() {
                    emit(Edge::Ended(outcome));
                }
            }
            Fact::Header { .. }
            | Fact::Directory { .. }
            | Fact::Unsupported { .. }
            | Fact::ContinuedIn { .. }
            | Fact::ChangedAfterRecords { .. }
            | Fact::Branch => {}
        }
    }

    /// Begins a turn, after ending any that is still open.
    fn begin(&mut self, prompt: Prompt, mut emit: impl FnMut(Edge)) {
        if let Some(outcome) = self.cut_off() {
            emit(Edge::Ended(outcome));
        }
        self.open = true;
        self.tentative = None;
        emit(Edge::Began(prompt));
    }

    /// Closes the open turn, for which no end record will come, and returns how it ended. `None` if no turn is open.
    pub(crate) fn cut_off(&mut self) -> Option<Outcome> {
        let outcome = if !self.open {
            None
        } else if self.answered || self.spoke {
            Some(Outcome::Completed)
        } else {
            self.halted.or(Some(Outcome::Interrupted))
        };
        self.open = false;
        self.answered = false;
        self.spoke = false;
        self.halted = None;
        self.asks = false;
        self.half = None;
        outcome
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.asks
    }

    /// Whether the open turn began without a prompt, which the next record may supply.
    pub(crate) fn awaits_prompt(&self) -> bool {
        self.half == Some(Half::Opening)
    }

    /// Whether the model's last output in the open turn was a finished answer.
    pub(crate) fn is_answered(&self) -> bool {
        self.answered
    }

    /// The outcome that the open turn's records show, if they show that its work has stopped.
    pub(crate) fn outcome_so_far(&self) -> Option<Outcome> {
        if self.answered { Some(Outcome::Completed) } else { self.halted }
    }

    /// Whether the model has answered, in a log that may never record the turn's end, or its work has stopped short.
    pub(crate) fn answer_may_be_last(&self) -> bool {
        (self.answered && !self.marks_starts) || self.halted.is_some()
    }
}
