//! Leaving a holder's reports on disk while no daemon takes them, so that they outlive the holder and the machine.

use camino::Utf8PathBuf;
use paneward_support::files::write_atomically;
use paneward_support::text::to_json;

use super::report_queues::NumberedReports;
use super::task::Task;
use crate::sys::Waker;

pub(super) struct UnsentReportsFile {
    path: Utf8PathBuf,
    waker: Waker,
    /// There are reports that neither the file nor the running write has.
    is_stale: bool,
    write: Option<Task<()>>,
}

impl UnsentReportsFile {
    pub(super) fn new(path: Utf8PathBuf, waker: Waker) -> Self {
        Self { path, waker, is_stale: false, write: None }
    }

    pub(super) fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    /// Starts a write if the file is stale and no write is running.
    ///
    /// A write that fails is not tried again before the next report: the holder still has all its reports, and gives
    /// them to the next daemon.
    pub(super) fn refresh(&mut self, reports: &NumberedReports) {
        Task::take_result(&mut self.write);
        if !self.is_stale || self.write.is_some() {
            return;
        }
        self.is_stale = false;

        let path = self.path.clone();
        let events = reports.events().clone();
        let write = move || {
            if let Err(error) = write_atomically(&path, to_json(&events).as_bytes()) {
                tracing::warn!(%error, %path, "cannot write a pane's unsent reports");
            }
        };
        match Task::start(&self.waker, write) {
            Ok(task) => self.write = Some(task),
            Err(error) => tracing::warn!(%error, "cannot start a thread to write a pane's unsent reports"),
        }
    }
}
