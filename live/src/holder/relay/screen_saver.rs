//! Saving the pane's screen without holding up the relay.

use std::time::Instant;

use crate::holder::screen::Screen;
use crate::pane_link::task::Task;
use crate::pane_link::timer::Timer;
use crate::saved_screen::{SAVE_AFTER, SAVED_SCROLLBACK_ROWS, ScreenFile};
use crate::sys::Waker;

pub(super) struct ScreenSaver {
    file: ScreenFile,
    waker: Waker,
    timer: Timer,
    task: Option<Task<()>>,
}

impl ScreenSaver {
    pub(super) fn new(file: ScreenFile, waker: Waker) -> Self {
        Self { file, waker, timer: Timer::default(), task: None }
    }

    pub(super) fn save_soon(&mut self) {
        self.timer.start_unless_running(SAVE_AFTER);
    }

    /// A save that is under way wakes the loop when it ends, and the next one waits for that.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.timer.deadline().filter(|_| self.task.is_none())
    }

    /// Call this at the end of each round of the loop.
    pub(super) fn advance(&mut self, screen: &mut Screen) {
        Task::take_result(&mut self.task);
        if self.task.is_some() || !self.timer.take_expiry() {
            return;
        }
        let (file, text) = (self.file.clone(), screen.text(SAVED_SCROLLBACK_ROWS));
        match Task::start(&self.waker, move || file.save(text)) {
            Ok(task) => self.task = Some(task),
            Err(error) => tracing::warn!(%error, "cannot start a thread to save a pane's screen"),
        }
    }

    /// Blocks until the screen is saved.
    pub(super) fn save_now(&mut self, screen: &mut Screen) {
        self.timer.stop();
        if let Some(task) = self.task.take() {
            task.wait();
        }
        self.file.save(screen.text(SAVED_SCROLLBACK_ROWS));
    }
}
