//! Lists every turn of a stored session, for `paneward turns`.

use serde::Serialize;

use super::counter::{Counter, Edge};
use crate::model::{Fact, Outcome, Time};

/// One turn of a stored session.
#[derive(Debug, PartialEq, Serialize)]
pub struct Turn<T = Time> {
    /// `None` while the turn is open.
    #[serde(serialize_with = "outcome_or_open")]
    pub outcome: Option<Outcome>,
    pub began_at: Option<T>,
    pub ended_at: Option<T>,
    /// The start of the prompt. `None` if the turn has none, or prompts are not kept.
    pub prompt: Option<String>,
}

fn outcome_or_open<S: serde::Serializer>(outcome: &Option<Outcome>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(outcome.map_or("open", Outcome::name))
}

/// Collects the turns of one log. `T` says when or where a record was written: by default its time.
#[derive(Default)]
pub struct TurnList<T = Time> {
    counter: Counter,
    turns: Vec<Turn<T>>,
    /// The time of the latest record that can start a turn.
    prompted_at: Option<T>,
    /// The start of the prompt in the record that is being read.
    records_prompt: Option<String>,
    /// The start of the prompt in the latest record that can start a turn.
    prompt: Option<String>,
    /// The time of the model's latest output in this turn, which ends a turn without an end record.
    last_output_at: Option<T>,
}

impl<T: Clone> TurnList<T> {
    /// Takes the start of a record's prompt, if it has one, before the record's facts.
    pub fn note_prompt(&mut self, prompt: Option<String>) {
        self.records_prompt = prompt;
    }

    /// Takes the log's next fact, from a record that was written at `at`.
    pub fn push(&mut self, fact: Fact, at: Option<T>) {
        let ended_at = if matches!(fact, Fact::End(_)) { at.clone() } else { self.last_output_at.clone() };
        let is_output = fact.is_output();
        if fact.is_start() || matches!(fact, Fact::Tentative(_)) {
            self.prompted_at = at.clone();
            if fact != Fact::Opening {
                self.prompt = self.records_prompt.take();
            }
        }
        let mut has_prompt = false;
        self.counter.push(fact, |edge| match edge {
            Edge::Began(_) => {
                has_prompt = true;
                self.last_output_at = None;
                let began_at = self.prompted_at.clone();
                self.turns.push(Turn { outcome: None, began_at, ended_at: None, prompt: None });
            }
            Edge::Said(_) => has_prompt = true,
            Edge::Ended(outcome) => end_last(&mut self.turns, outcome, ended_at.clone()),
        });
        if has_prompt
            && !self.counter.awaits_prompt()
            && let Some(turn) = self.turns.last_mut()
        {
            turn.prompt = self.prompt.take();
        }
        if is_output {
            self.last_output_at = at;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Returns the turns. A last turn without an end record has ended if it has an answer, or its work has stopped.
    pub fn finish(mut self) -> Vec<Turn<T>> {
        if let Some(outcome) = self.counter.outcome_so_far() {
            end_last(&mut self.turns, outcome, self.last_output_at);
        }
        self.turns
    }
}

fn end_last<T>(turns: &mut [Turn<T>], outcome: Outcome, at: Option<T>) {
    if let Some(turn) = turns.last_mut() {
        turn.outcome = Some(outcome);
        turn.ended_at = at;
    }
}
