//! The one turn counter. Every agent's records become [`Fact`]s, and facts become [`Edge`]s.

use serde::{Deserialize, Serialize};

use crate::model::{Fact, Outcome, Prompt};

#[derive(Debug, PartialEq)]
pub(crate) enum Edge {
    Began(Prompt),
    /// The prompt of a turn that began without one.
    Said(Prompt),
    Ended(Outcome),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Counter {
    open: bool,
    answered: bool,
    marks_starts: bool,
    /// What the open turn has had so far, while that is only one half of its beginning.
    half: Option<Half>,
    tentative: Option<Prompt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Half {
    Opening,
    Prompt,
}

impl Counter {
    /// `Began` and `Ended` strictly alternate.
    pub(crate) fn push(&mut self, fact: Fact, mut emit: impl FnMut(Edge)) {
        let half = if matches!(fact, Fact::Header { .. }) { self.half } else { self.half.take() };
        match fact {
            Fact::Opening => {
                self.marks_starts = true;
                if half != Some(Half::Prompt) {
                    let prompt = self.tentative.take();
                    let half = prompt.is_none().then_some(Half::Opening);
                    self.begin(prompt.unwrap_or_default(), emit);
                    self.half = half;
                }
            }
            Fact::Unmarked(prompt) if half == Some(Half::Opening) => emit(Edge::Said(prompt)),
            Fact::Start(prompt) => {
                self.marks_starts = true;
                self.begin(prompt, emit);
            }
            Fact::Unmarked(prompt) if !self.marks_starts => {
                self.begin(prompt, emit);
                self.half = Some(Half::Prompt);
            }
            Fact::Unmarked(prompt) | Fact::Tentative(prompt) => {
                if !self.open || !self.marks_starts {
                    self.tentative = Some(prompt);
                }
            }
            Fact::Progress | Fact::Answered => {
                if let Some(prompt) = self.tentative.take() {
                    self.begin(prompt, &mut emit);
                }
                self.answered = self.open && fact == Fact::Answered;
            }
            Fact::End(outcome) => {
                // An API error is the model's answer too.
                if let Some(prompt) = self.tentative.take().filter(|_| outcome == Outcome::Failed) {
                    self.begin(prompt, &mut emit);
                }
                if self.cut_off().is_some() {
                    emit(Edge::Ended(outcome));
                }
            }
            Fact::Header { .. } | Fact::Unsupported { .. } => {}
        }
    }

    fn begin(&mut self, prompt: Prompt, mut emit: impl FnMut(Edge)) {
        if let Some(outcome) = self.cut_off() {
            emit(Edge::Ended(outcome));
        }
        self.open = true;
        self.tentative = None;
        emit(Edge::Began(prompt));
    }

    /// Closes the open turn, if any, for which no end record will come.
    pub(crate) fn cut_off(&mut self) -> Option<Outcome> {
        let outcome = if self.answered { Outcome::Completed } else { Outcome::Interrupted };
        (self.answered, self.half) = (false, None);
        std::mem::take(&mut self.open).then_some(outcome)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open
    }

    pub(crate) fn awaits_prompt(&self) -> bool {
        self.half == Some(Half::Opening)
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.answered
    }

    /// The answer is all that this log may ever say of the turn's end.
    pub(crate) fn answer_may_be_last(&self) -> bool {
        self.answered && !self.marks_starts
    }
}
