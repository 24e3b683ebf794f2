//! How far the workers have got, so that a call is never answered from old knowledge.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use paneward_engine::{PaneName, SessionId};

/// A call that still waits for a recount after this long gets an error, and no verdict.
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

/// A sync is one pass of the reader over every followed log and watched process. Syncs are numbered from 1.
///
/// What a sync finds can make the engine ask for more reading. So the engine is up to date only after a quiet sync: one
/// that left it with nothing more to ask.
#[derive(Default)]
pub(super) struct Syncs {
    latest_started: u64,
    latest_quiet: u64,
    is_running: bool,
    /// The engine has asked for reading since the latest sync started.
    has_new_reads: bool,
}

impl Syncs {
    pub(super) fn next_number(&self) -> u64 {
        self.latest_started + 1
    }

    pub(super) fn is_running(&self) -> bool {
        self.is_running
    }

    /// Whether the sync with this number, or a later one, was quiet.
    pub(super) fn has_been_quiet_since(&self, number: u64) -> bool {
        self.latest_quiet >= number
    }

    pub(super) fn note_start(&mut self) {
        self.latest_started += 1;
        self.is_running = true;
        self.has_new_reads = false;
    }

    pub(super) fn note_new_read(&mut self) {
        self.has_new_reads = true;
    }

    pub(super) fn note_end(&mut self, is_engine_settled: bool) {
        self.is_running = false;
        if is_engine_settled && !self.has_new_reads {
            self.latest_quiet = self.latest_started;
        }
    }
}

/// The counts and searches that the count worker was given. A long count is overtaken by later ones.
#[derive(Default)]
pub(super) struct Counts {
    asked: u64,
    /// Each that has no answer yet, with how many were asked before it.
    open: VecDeque<(u64, Subject)>,
}

#[derive(PartialEq)]
pub(super) enum Subject {
    Count(SessionId),
    Search(PaneName),
}

impl Counts {
    pub(super) fn note_request(&mut self, subject: Subject) {
        self.open.push_back((self.asked, subject));
        self.asked += 1;
    }

    pub(super) fn note_answer(&mut self, subject: &Subject) {
        if let Some(position) = self.open.iter().position(|(_, open)| open == subject) {
            self.open.remove(position);
        }
    }

    /// How many came before the first that has no answer.
    fn answered(&self) -> u64 {
        self.open.front().map_or(self.asked, |(asked_before, _)| *asked_before)
    }
}

/// A wait until every session has been counted afresh.
pub(super) struct Recount {
    started_at: Instant,
    /// The engine asks again for a pane that was being counted only once that count is answered. So the wait takes two
    /// rounds, each for all that had been asked when it began.
    rounds_left: u8,
    /// The present round ends with this many answers.
    awaited_answers: u64,
}

impl Recount {
    pub(super) fn start() -> Self {
        Self { started_at: Instant::now(), rounds_left: 2, awaited_answers: 0 }
    }

    /// Call this only when all the engine's requests have been passed on to the workers.
    pub(super) fn is_done(&mut self, counts: &Counts) -> bool {
        while self.rounds_left > 0 && counts.answered() >= self.awaited_answers {
            self.awaited_answers = counts.asked;
            self.rounds_left -= 1;
        }
        self.rounds_left == 0 && counts.answered() >= self.awaited_answers
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.started_at.elapsed() > GIVE_UP_AFTER
    }
}
