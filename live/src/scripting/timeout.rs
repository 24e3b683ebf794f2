//! A time-out that holds wherever a script's command may block: on its input, the daemon, or the disk.
//!
//! The command checks the deadline itself between its steps. A watchdog thread covers a step that does not return.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::error::ScriptError;
use crate::Error;

/// A step that is under way at the deadline gets this long in all, so that even a time-out of 0 gets the answer of a
/// daemon that works.
const STEP_GRACE: Duration = Duration::from_secs(2);
/// The command gets this long to notice the deadline itself, as it can report more exactly than the watchdog.
const NOTICE_GRACE: Duration = Duration::from_millis(500);

struct Step {
    started: Instant,
    /// What to report if the step does not end in time.
    error: ScriptError,
}

pub struct Timeout {
    deadline: Option<Instant>,
    /// `None` while the watchdog must keep quiet.
    step: Arc<Mutex<Option<Step>>>,
}

impl Timeout {
    /// If a step blocks past the deadline, `on_blocked` is called on another thread. It is to report the error and
    /// end the process, because nothing can interrupt the step.
    pub fn start(
        limit: Option<Duration>,
        on_blocked: impl FnOnce(&ScriptError) + Send + 'static,
    ) -> Result<Self, Error> {
        // A deadline too distant for the clock is none.
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let step = Arc::new(Mutex::new(None));
        if let Some(deadline) = deadline {
            let watched_step = step.clone();
            let watchdog = move || watch(deadline, &watched_step, on_blocked);
            std::thread::Builder::new().spawn(watchdog).map_err(Error::io("start a thread"))?;
        }
        Ok(Self { deadline, step })
    }

    /// Begins a step that may block. `error` is reported if the step does not end in time.
    pub fn begin_step(&self, error: impl Into<ScriptError>) {
        *lock(&self.step) = Some(Step { started: Instant::now(), error: error.into() });
    }

    /// Keeps the watchdog quiet until the next step, so that it cannot cut into a result that is being printed.
    pub(super) fn end_step(&self) {
        *lock(&self.step) = None;
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(super) fn remaining(&self) -> Duration {
        match self.deadline {
            Some(deadline) => deadline.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        }
    }

    pub(super) fn has_passed(&self) -> bool {
        self.remaining().is_zero()
    }
}

impl Drop for Timeout {
    fn drop(&mut self) {
        self.end_step();
    }
}

fn lock(step: &Mutex<Option<Step>>) -> MutexGuard<'_, Option<Step>> {
    step.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch(deadline: Instant, step: &Mutex<Option<Step>>, on_blocked: impl FnOnce(&ScriptError)) {
    std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
    let mut pause = NOTICE_GRACE;
    loop {
        std::thread::sleep(pause);
        // The lock is held during the report, so that the command cannot begin a step that makes the report untrue.
        if let Some(step) = &*lock(step) {
            pause = STEP_GRACE.saturating_sub(step.started.elapsed());
            if pause.is_zero() {
                on_blocked(&step.error);
                return;
            }
        }
    }
}
