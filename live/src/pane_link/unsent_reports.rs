//! Leaving a holder's reports on disk while no daemon takes them, so that they outlive the holder and the machine.

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use paneward_engine::HostEvent;
use paneward_support::files::AtomicFile;
use paneward_support::text::to_json;

use super::report_queues::NumberedReports;
use super::task::Task;
use crate::state_dir::{HolderDir, ReportReserve};
use crate::sys::{Waker, boot_time};

/// Writes reports for a later daemon, to `path` or else to the reserve. Blocks.
///
/// The boot clock may have restarted by then, so that daemon takes the file's modification time for the time of the
/// last report. That time is set here, because a slow disk can delay the write.
pub(super) fn write_reports(path: &Utf8Path, reserve: &ReportReserve, events: &[HostEvent]) -> io::Result<()> {
    let age = events.last().map_or(0, |last| (boot_time() - last.at).max(0));
    let last_at = SystemTime::now() - Duration::from_millis(age.cast_unsigned());
    write_file(path, events, last_at).or_else(|error| reserve.store(events, last_at).map_err(|_| error))
}

fn write_file(path: &Utf8Path, events: &[HostEvent], last_at: SystemTime) -> io::Result<()> {
    let mut file = AtomicFile::new(path)?;
    file.write_all(to_json(&events).as_bytes())?;
    if let Err(error) = file.set_modified(last_at) {
        // Reports that are dated late are better than none.
        tracing::warn!(%error, %path, "cannot date a pane's reports");
    }
    file.commit()?;
    Ok(())
}

pub(super) struct UnsentReportsFile {
    directory: HolderDir,
    waker: Waker,
    /// There are reports that neither the file nor the running write has.
    is_stale: bool,
    write: Option<Task<()>>,
}

impl UnsentReportsFile {
    pub(super) fn new(directory: HolderDir, waker: Waker) -> Self {
        Self { directory, waker, is_stale: false, write: None }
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

        let (path, reserve) = (self.directory.unsent_reports(), self.directory.report_reserve());
        let events = Vec::from(reports.events().clone());
        let write = move || {
            if let Err(error) = write_reports(&path, &reserve, &events) {
                tracing::warn!(%error, %path, "cannot write a pane's unsent reports");
            }
        };
        match Task::start(&self.waker, write) {
            Ok(task) => self.write = Some(task),
            Err(error) => tracing::warn!(%error, "cannot start a thread to write a pane's unsent reports"),
        }
    }
}
