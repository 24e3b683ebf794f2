//! Finds the reply of one turn in a stored session.
//!
//! A turn is identified by where it is in its log. Its text cannot identify it, because a prompt
//! may be sent twice and an agent may rewrite it.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::format::Format;
use super::message::{Role, text_of};
use crate::formats::scan::{Context, RecordParser, Scanner};
use crate::formats::turns::{Counter, Edge};
use crate::json::Json;
use crate::model::{Digest, Fact, Outcome, Secret, TurnPosition};

/// A turn that began before the cursor, and so may be the wanted one.
struct Candidate {
    /// The offsets of the turn's first and last record.
    first_record: u64,
    last_record: u64,
    digest: Option<Digest>,
    outcome: Option<Outcome>,
    /// False if reading may have started in the middle of a turn. A prompt that only steered that turn would then look
    /// like the start of a new one.
    is_certain: bool,
    /// False once later records may belong to another turn.
    takes_records: bool,
}

/// Finds the records of the turn at a [`TurnPosition`], with the same turn counter that announced it.
pub struct TurnFinder<'a> {
    position: &'a TurnPosition,
    outcome: Outcome,
    scanner: Scanner,
    counter: Counter,
    /// The latest `later_turns + 1` turns, so that the first is the wanted one.
    candidates: VecDeque<Candidate>,
    /// Reading began at the start of the log, or the log has shown that it marks where turns start.
    knows_turn_starts: bool,
    is_done: bool,
}

impl<'a> TurnFinder<'a> {
    /// `outcome` is how the turn was announced to have ended. `is_from_start` says that no record is skipped.
    pub fn new(
        parser: &'static dyn RecordParser,
        secret: Secret,
        position: &'a TurnPosition,
        outcome: Outcome,
        is_from_start: bool,
    ) -> Self {
        let context = Context { secret: Some(secret), child: Some(false), ..Context::default() };
        Self {
            position,
            outcome,
            scanner: Scanner::new(parser, context),
            counter: Counter::default(),
            candidates: VecDeque::new(),
            knows_turn_starts: is_from_start,
            is_done: false,
        }
    }

    /// Whether a turn has begun after the cursor, so that further records change nothing.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Takes one record. `offset` is what a cursor's offset would be once that record is read.
    pub fn take(&mut self, record: &[u8], offset: u64) {
        let mut facts = Vec::new();
        self.scanner.feed(record, &mut |fact, _| facts.push(fact));
        self.scanner.finish(&mut |fact, _| facts.push(fact));
        for fact in facts {
            self.take_fact(fact, offset);
        }
        if let Some(turn) = self.latest_turn()
            && turn.outcome.is_none()
        {
            turn.last_record = offset;
        }
    }

    /// The latest candidate, if further records still belong to it.
    fn latest_turn(&mut self) -> Option<&mut Candidate> {
        self.candidates.back_mut().filter(|turn| turn.takes_records)
    }

    fn take_fact(&mut self, fact: Fact, offset: u64) {
        if self.is_done {
            return;
        }
        if matches!(fact, Fact::Start(_) | Fact::Opening) {
            self.knows_turn_starts = true;
        }
        let was_interrupted = self.outcome == Outcome::Interrupted;
        if let Some(turn) = self.latest_turn() {
            match fact {
                // An agent may log a second end record, and have the reply in that.
                Fact::End(_) => turn.last_record = offset,
                // An interruption need not be logged, so this command may have started the next turn.
                Fact::Tentative(_) if was_interrupted => turn.takes_records = false,
                _ => {}
            }
        }
        let mut edges = Vec::new();
        self.counter.push(fact, |edge| edges.push(edge));
        for edge in edges {
            self.take_edge(edge, offset);
        }
    }

    fn take_edge(&mut self, edge: Edge, offset: u64) {
        match edge {
            Edge::Began(prompt) => self.begin_turn(prompt.digest, offset),
            Edge::Said(prompt) => {
                if let Some(turn) = self.latest_turn() {
                    turn.digest = prompt.digest;
                }
            }
            Edge::Ended(outcome) => {
                if let Some(turn) = self.latest_turn() {
                    turn.outcome = Some(outcome);
                }
            }
        }
    }

    fn begin_turn(&mut self, digest: Option<Digest>, offset: u64) {
        if let Some(turn) = self.latest_turn() {
            turn.takes_records = false;
        }
        if offset > self.position.cursor.offset {
            self.is_done = true;
            return;
        }
        if self.candidates.len() > self.position.later_turns as usize {
            self.candidates.pop_front();
        }
        self.candidates.push_back(Candidate {
            first_record: offset,
            last_record: offset,
            digest,
            outcome: None,
            is_certain: self.knows_turn_starts,
            takes_records: true,
        });
    }

    /// The offsets of the turn's first and last record. `None` unless the log agrees with all that was announced.
    pub fn finish(self) -> Option<RangeInclusive<u64>> {
        let turn = self.candidates.front()?;
        let is_counted = turn.is_certain && self.candidates.len() > self.position.later_turns as usize;
        let has_same_prompt = self.position.digest.is_none() || self.position.digest == turn.digest;
        let has_same_outcome = turn.outcome.is_none_or(|outcome| outcome == self.outcome);
        if is_counted && has_same_prompt && has_same_outcome {
            Some(turn.first_record..=turn.last_record)
        } else {
            None
        }
    }
}

/// Collects the model's last message, and the last error, from the records of one turn.
#[derive(Default)]
pub struct LastMessage {
    text: Option<String>,
    error: Option<String>,
    /// A tool or the user has spoken since, so what the model says next is a new message.
    is_complete: bool,
}

impl LastMessage {
    /// Takes the turn's next record. Consecutive texts of the model are joined into one message.
    pub fn take(&mut self, format: &dyn Format, record: Json) {
        self.error = format.error(record).or(self.error.take());
        let Some(message) = format.message(record) else { return };
        if message.role != Role::Assistant {
            self.is_complete = true;
            return;
        }
        let Some(text) = text_of(message.content) else { return };
        match &mut self.text {
            Some(earlier) if !self.is_complete && !format.logs_replies_whole() => {
                earlier.push_str("\n\n");
                earlier.push_str(&text);
            }
            _ => self.text = Some(text),
        }
        self.is_complete = false;
    }

    /// Notes a record that cannot be read. It may have been the last message, so no earlier one counts.
    pub fn take_unreadable(&mut self) {
        self.text = None;
    }

    /// An error may have been retried, so it says why the turn ended only if that failed.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    pub fn finish(self) -> Option<String> {
        self.text
    }
}
