//! Running one piece of slow work on a thread of its own, so that a poll loop does not wait for it.
//!
//! The thread ends with the work, so an idle pane has none. Each owner runs one task at a time, which bounds them.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use crate::sys::Waker;

/// Dropping a task lets its work run on, and discards the result.
pub(crate) struct Task<T> {
    result: Receiver<thread::Result<T>>,
}

impl<T: Send + 'static> Task<T> {
    /// Starts the work. `waker` is used once the result can be taken.
    pub(crate) fn start(waker: &Waker, work: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let (sender, result) = sync_channel(1);
        let waker = waker.clone();
        thread::Builder::new().spawn(move || {
            // A panic is passed to the owner, which would otherwise wait for ever.
            let outcome = catch_unwind(AssertUnwindSafe(work));
            if sender.send(outcome).is_ok() {
                waker.wake();
            }
        })?;
        Ok(Self { result })
    }

    /// If the task in `slot` has finished, empties the slot and returns the result. Never blocks.
    pub(crate) fn take_result(slot: &mut Option<Self>) -> Option<T> {
        // The thread always sends, so an error means that it is still at work.
        let outcome = slot.as_ref()?.result.try_recv().ok()?;
        *slot = None;
        Some(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Blocks until the work is done.
    pub(crate) fn wait(self) -> T {
        let outcome = self.result.recv().expect("a task's thread sends its outcome before it ends");
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}
