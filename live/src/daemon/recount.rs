//! Knowing when every conversation has been counted afresh, so that no verdict rests on an old count.

use std::time::{Duration, Instant};

/// A call that still waits after this long gets an error, and no verdict.
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

/// The requests to the counting thread, which answers them in order.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub asked: u64,
    pub answered: u64,
}

pub(super) struct Recount {
    started: Instant,
    /// A pane that was being counted already is asked for again only once that is answered, so two rounds are needed.
    rounds_left: u8,
    awaited: u64,
}

impl Recount {
    pub(super) fn start() -> Self {
        Self { started: Instant::now(), rounds_left: 2, awaited: 0 }
    }

    /// Call it only when all that the engine has asked for has been passed on.
    pub(super) fn is_done(&mut self, counts: Counts) -> bool {
        while self.rounds_left > 0 && counts.answered >= self.awaited {
            self.awaited = counts.asked;
            self.rounds_left -= 1;
        }
        self.rounds_left == 0 && counts.answered >= self.awaited
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.started.elapsed() > GIVE_UP_AFTER
    }
}
