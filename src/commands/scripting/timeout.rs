//! `--timeout`, which holds wherever a command may block: on its input, the daemon, or the disk.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use paneward_live::Error;

use super::Failure;

/// A step that is under way at the deadline gets this long in all, so that even `--timeout 0` hears a working daemon.
const STEP_WITHIN: Duration = Duration::from_secs(2);
/// The main thread gets this long to notice the deadline itself, as it can report more exactly.
const NOTICED_WITHIN: Duration = Duration::from_millis(500);

struct Step {
    started: Instant,
    failure: Failure,
}

/// A deadline, and a watchdog thread that ends the process if the main thread is blocked past it.
pub struct Timeout {
    deadline: Option<Instant>,
    /// `None` once the command is reporting its own result.
    step: Arc<Mutex<Option<Step>>>,
}

fn lock(step: &Mutex<Option<Step>>) -> MutexGuard<'_, Option<Step>> {
    step.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Timeout {
    /// `failure` is reported if the first step does not end in time.
    pub fn start(timeout: Option<Duration>, failure: Failure) -> Result<Self> {
        let started = Instant::now();
        let deadline = timeout.and_then(|timeout| started.checked_add(timeout));
        let step = Arc::new(Mutex::new(Some(Step { started, failure })));
        if let Some(deadline) = deadline {
            let step = step.clone();
            std::thread::Builder::new().spawn(move || watch(deadline, &step)).map_err(Error::io("start a thread"))?;
        }
        Ok(Self { deadline, step })
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn remaining(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn has_passed(&self) -> bool {
        self.remaining().is_zero()
    }

    /// Begins a step that may block. `failure` is reported if it does not end in time.
    pub fn begin_step(&self, failure: Failure) {
        *lock(&self.step) = Some(Step { started: Instant::now(), failure });
    }

    /// Keeps the watchdog from cutting into a result that is being printed.
    pub fn disarm(&self) {
        *lock(&self.step) = None;
    }
}

impl Drop for Timeout {
    fn drop(&mut self) {
        self.disarm();
    }
}

fn watch(deadline: Instant, step: &Mutex<Option<Step>>) {
    std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
    let mut pause = NOTICED_WITHIN;
    loop {
        std::thread::sleep(pause);
        // The lock is held to the end, so the main thread cannot begin a step that makes the report untrue.
        if let Some(step) = &*lock(step) {
            pause = STEP_WITHIN.saturating_sub(step.started.elapsed());
            if pause.is_zero() {
                std::process::exit(step.failure.report().into());
            }
        }
    }
}
