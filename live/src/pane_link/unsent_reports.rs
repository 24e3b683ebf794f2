//! Leaving a holder's reports on disk while no daemon takes them, so that they outlive the holder and the machine.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::HostEvent;
use paneward_support::files::AtomicFile;
use paneward_support::text::to_json;

use super::report_queues::NumberedReports;
use super::task::Task;
use crate::sys::{Waker, boot_time};

/// Writes reports for a later daemon. Blocks.
///
/// The boot clock may have restarted by then, so that daemon takes the file's modification time for the time of the
/// last report. That time is set here, because a slow disk can delay the write.
pub(super) fn write_reports(path: &Utf8Path, events: &VecDeque<HostEvent>) -> io::Result<()> {
    let mut file = AtomicFile::new(path)?;
    file.write_all(to_json(events).as_bytes())?;
    if let Some(last) = events.back() {
        let age = Duration::from_millis((boot_time() - last.at).max(0).cast_unsigned());
        if let Err(error) = file.set_modified(SystemTime::now() - age) {
            // Reports that are dated late are better than none.
            tracing::warn!(%error, %path, "cannot date a pane's reports");
        }
    }
    file.commit()?;
    Ok(())
}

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
            if let Err(error) = write_reports(&path, &events) {
                tracing::warn!(%error, %path, "cannot write a pane's unsent reports");
            }
        };
        match Task::start(&self.waker, write) {
            Ok(task) => self.write = Some(task),
            Err(error) => tracing::warn!(%error, "cannot start a thread to write a pane's unsent reports"),
        }
    }
}
