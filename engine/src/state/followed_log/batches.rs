//! Takes the facts that the driver has read of a log, and counts them into turns.

use super::log::{FirstRead, FollowedLog, Reading, SeenTurn};
use crate::formats::turns::Edge;
use crate::model::{Batch, Fact, Millis, Outcome, Prompt, Time};
use crate::state::landmark::Landmark;
use crate::state::successor::Successor;

/// An agent has written a record this long after the time that it gives it.
const RECORD_WRITTEN_WITHIN: Millis = 2_000;

/// What a batch means for the pane that is bound to the log. New turns are among the log's unclaimed ones instead.
#[derive(Default)]
pub(crate) struct LogNews {
    /// The end of a turn that the pane had announced before the batch.
    pub ended: Option<Outcome>,
    /// That end has a record of its own, and was not concluded from the start of the next turn.
    pub is_end_logged: bool,
    /// The batch is the first to show that the log's first turn has no prompt.
    pub lacks_first_prompt: bool,
    /// The format and version of a record that cannot be read.
    pub unsupported: Option<String>,
    /// The session in which this one goes on, if no turn has begun here since the record that says so.
    pub successor: Option<Successor>,
}

/// How the facts of one batch were read.
#[derive(Clone, Copy)]
struct Timing {
    /// They were already there when the log was first read.
    is_backlog: bool,
    /// They were read as they were written.
    is_live: bool,
}

impl FollowedLog {
    /// False for an answer to an earlier request, and for one that repeats what was read.
    pub(crate) fn expects(&self, batch: &Batch) -> bool {
        let offset = self.cursor.as_ref().map_or(0, |cursor| cursor.offset);
        self.is_attached_as(batch.attachment) && batch.from >= offset
    }

    pub(crate) fn take_batch(&mut self, batch: Batch, now: Time) -> LogNews {
        debug_assert!(self.expects(&batch), "a stale batch would count turns twice");
        let timing = Timing { is_backlog: self.cursor.is_none(), is_live: batch.live };
        // A tail that starts in mid-file has passed over earlier turns.
        if timing.is_backlog && batch.from > 0 {
            self.has_turns = true;
        }
        if self.reading == Reading::Starting {
            self.reading = Reading::Following;
        }
        self.cursor = batch.cursor;
        self.born = self.born.or(batch.born);
        self.modified = batch.modified.min(now);
        let is_first_read = self.first_read.is_none() && self.born.is_some();
        if is_first_read {
            self.first_read = Some(FirstRead { at: now, modified: self.modified });
        }
        self.saved = batch.saved.map(|saved| saved.min(now));
        self.malformed = self.malformed.saturating_add(batch.malformed);

        let mut news = LogNews::default();
        let lacked_first_prompt = self.lacks_first_prompt;
        for fact in batch.facts {
            match fact {
                Fact::Header { cwd, child, version } => {
                    self.agent_version = version.or(self.agent_version.take());
                    self.cwd = self.cwd.take().or(cwd);
                    self.is_child.get_or_insert(child);
                }
                Fact::Directory { cwd } => self.cwd = Some(cwd),
                Fact::Unsupported { version } => news.unsupported = Some(version),
                Fact::ContinuedIn { session } => {
                    let named_at = if timing.is_backlog { None } else { Some(self.modified) };
                    news.successor = Some(Successor { session, named_at });
                }
                Fact::ChangedAfterRecords { by } => {
                    let changed_at = self.saved.map_or(self.modified, |saved| saved.max(self.modified));
                    self.has_write_after_record = true;
                    self.changed_after_record = (by > RECORD_WRITTEN_WITHIN).then_some(changed_at - by);
                }
                Fact::Branch => self.is_next_turn_branch = true,
                fact => self.take_turn_fact(fact, timing, &mut news),
            }
        }
        self.had_turns_at_first_read |= is_first_read && self.has_turns;
        news.lacks_first_prompt = self.lacks_first_prompt && !lacked_first_prompt;
        news
    }

    fn take_turn_fact(&mut self, fact: Fact, timing: Timing, news: &mut LogNews) {
        let is_output = fact.is_output();
        let is_end = matches!(fact, Fact::End(_));
        let is_interruption = fact == Fact::End(Outcome::Interrupted);

        // An unreadable stretch of history does not matter if later records are readable.
        if timing.is_backlog {
            news.unsupported = None;
        }
        if fact.is_start() {
            news.successor = None;
        }
        // Output or an end outside any turn answers no prompt: its start may be in an unknown format.
        if self.counter.is_open() || !(is_output || is_end) {
            self.active = self.modified;
        }
        if is_end {
            self.lacks_last_end = false;
        }

        let mut counter = std::mem::take(&mut self.counter);
        counter.push(fact, |edge| match edge {
            Edge::Began(prompt) => self.begin_turn(prompt, timing),
            Edge::Said(prompt) => self.set_prompt_of_turn(prompt),
            Edge::Ended(outcome) => self.end_turn(outcome, is_end, news),
        });
        self.counter = counter;

        let is_output_before_any_turn = is_output && !self.has_turns;
        let is_answer_without_prompt =
            is_end && !is_interruption && self.last_turn.as_ref().is_some_and(Landmark::is_first_turn_without_prompt);
        if is_output_before_any_turn || is_answer_without_prompt {
            self.lacks_first_prompt = true;
        }
    }

    fn begin_turn(&mut self, prompt: Prompt, timing: Timing) {
        let is_first = !self.has_turns;
        self.has_turns = true;
        let position = if is_first { Some(0) } else { self.last_turn.as_ref().and_then(Landmark::turns_so_far) };
        self.last_turn = Some(Landmark::new(&prompt, position));
        self.unclaimed.push(SeenTurn {
            prompt,
            at: self.modified,
            is_dated: timing.is_live,
            is_backlog: timing.is_backlog,
            born: if is_first { self.born } else { None },
            outcome: None,
            lacks_end: false,
            is_branch: std::mem::take(&mut self.is_next_turn_branch),
        });
    }

    fn set_prompt_of_turn(&mut self, prompt: Prompt) {
        if let Some(landmark) = &mut self.last_turn {
            landmark.set_prompt(&prompt);
        }
        if let Some(turn) = self.unclaimed.last_mut() {
            turn.prompt = prompt;
        }
    }

    fn end_turn(&mut self, outcome: Outcome, is_logged: bool, news: &mut LogNews) {
        if let Some(landmark) = &mut self.last_turn {
            landmark.set_completed(is_logged && outcome == Outcome::Completed);
        }
        if let Some(turn) = self.unclaimed.last_mut() {
            turn.outcome = Some(outcome);
            turn.lacks_end = !is_logged && outcome == Outcome::Interrupted;
        } else {
            news.ended = Some(outcome);
            news.is_end_logged = is_logged;
        }
    }
}
