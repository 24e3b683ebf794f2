//! Writing the records that a restore needs. A full disk must not stop an agent, so a failed write is reported and
//! tried again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::Report;
use paneward_support::files::write_atomically;

use super::reports::Reports;
use super::task::Task;
use super::timer::Timer;
use crate::sys::Waker;

const RETRY_EVERY: Duration = Duration::from_secs(1);

/// The latest contents of each file that has yet to be written.
#[derive(Clone, Default)]
pub(super) struct UnsavedRecords(BTreeMap<Utf8PathBuf, Vec<u8>>);

impl UnsavedRecords {
    pub(super) fn insert(&mut self, path: Utf8PathBuf, contents: Vec<u8>) {
        self.0.insert(path, contents);
    }

    /// Writes each record, and returns those that could not be written. Blocks.
    pub(super) fn write(self) -> Self {
        let mut failed = Self::default();
        for (path, contents) in self.0 {
            if let Err(error) = write_atomically(&path, &contents) {
                tracing::debug!(%error, %path, "cannot write a pane's record");
                failed.insert(path, contents);
            }
        }
        failed
    }
}

pub(crate) struct RecordSaver {
    waker: Waker,
    /// What the latest finished write has left. The daemon has been told whether this is empty.
    unsaved: UnsavedRecords,
    retry_timer: Timer,
    retry: Option<Task<UnsavedRecords>>,
}

impl RecordSaver {
    /// `waker` belongs to the loop that calls [`Self::advance`].
    pub(crate) fn new(waker: Waker) -> Self {
        Self { waker, unsaved: UnsavedRecords::default(), retry_timer: Timer::default(), retry: None }
    }

    /// Writes a record on this thread. Blocks, so a holder uses it only before it begins to relay.
    pub(crate) fn save_now(&mut self, path: Utf8PathBuf, contents: Vec<u8>, reports: &mut Reports) {
        let mut records = self.records_to_write();
        records.insert(path, contents);
        self.on_written(records.write(), reports);
    }

    /// The records that any write must try again. The writer gives its result to [`Self::on_written`].
    pub(super) fn records_to_write(&self) -> UnsavedRecords {
        debug_assert!(!self.is_retrying(), "with two writes at once, an older record could replace a newer one");
        self.unsaved.clone()
    }

    /// Takes the result of a write, and tells the daemon if that changes whether all is saved.
    pub(super) fn on_written(&mut self, failed: UnsavedRecords, reports: &mut Reports) {
        let was_saved = self.unsaved.0.is_empty();
        let is_saved = failed.0.is_empty();
        self.unsaved = failed;
        if is_saved {
            self.retry_timer.stop();
        } else {
            self.retry_timer.start(RETRY_EVERY);
        }
        if is_saved != was_saved {
            reports.add(Report::LaunchSaved(is_saved));
        }
    }

    pub(super) fn is_retrying(&self) -> bool {
        self.retry.is_some()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.retry_timer.deadline()
    }

    /// Takes the result of a retry, and starts the next one when it is due.
    pub(crate) fn advance(&mut self, reports: &mut Reports) {
        if let Some(failed) = Task::take_result(&mut self.retry) {
            self.on_written(failed, reports);
        }
        if !self.retry_timer.take_expiry() {
            return;
        }
        let records = self.records_to_write();
        match Task::start(&self.waker, move || records.write()) {
            Ok(task) => self.retry = Some(task),
            Err(error) => {
                tracing::warn!(%error, "cannot start a thread to write a pane's records");
                self.retry_timer.start(RETRY_EVERY);
            }
        }
    }

    /// Blocks until a running retry has ended, and reports its result.
    pub(crate) fn finish(&mut self, reports: &mut Reports) {
        if let Some(retry) = self.retry.take() {
            self.on_written(retry.wait(), reports);
        }
    }
}
