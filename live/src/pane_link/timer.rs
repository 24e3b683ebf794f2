//! One-shot timers for a poll loop, which waits until the earliest of their deadlines.

use std::time::{Duration, Instant};

#[derive(Default)]
pub(crate) struct Timer {
    deadline: Option<Instant>,
}

impl Timer {
    pub(crate) fn started(delay: Duration) -> Self {
        Self { deadline: Some(Instant::now() + delay) }
    }

    /// Starts the timer, or starts it again.
    pub(crate) fn start(&mut self, delay: Duration) {
        *self = Self::started(delay);
    }

    pub(crate) fn start_unless_running(&mut self, delay: Duration) {
        if !self.is_running() {
            self.start(delay);
        }
    }

    pub(crate) fn stop(&mut self) {
        self.deadline = None;
    }

    pub(crate) fn is_running(&self) -> bool {
        self.deadline.is_some()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Returns true once when the deadline has passed, and stops the timer.
    pub(crate) fn take_expiry(&mut self) -> bool {
        let has_expired = has_passed(self.deadline);
        if has_expired {
            self.stop();
        }
        has_expired
    }
}

pub(crate) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}

pub(crate) fn earliest(deadlines: impl IntoIterator<Item = Option<Instant>>) -> Option<Instant> {
    deadlines.into_iter().flatten().min()
}
