//! Writing a pane's records. A full disk must not stop its agent, so a failed write is reported and tried again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::Report;
use paneward_support::files::write_atomically;

use super::reports::Reports;
use crate::sys::boot_time;

const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Saver {
    unsaved: BTreeMap<Utf8PathBuf, Vec<u8>>,
    /// `Some` while a record is not on disk.
    pub retry_at: Option<Instant>,
}

impl Saver {
    pub(crate) fn save(&mut self, path: Utf8PathBuf, bytes: Vec<u8>, reports: &mut Reports) {
        self.unsaved.insert(path, bytes);
        self.write(reports);
    }

    pub(crate) fn retry_if_due(&mut self, reports: &mut Reports) {
        if self.retry_at.is_some_and(|time| time <= Instant::now()) {
            self.write(reports);
        }
    }

    fn write(&mut self, reports: &mut Reports) {
        self.unsaved.retain(|path, bytes| write_atomically(path, bytes).is_err());
        let (was_saved, is_saved) = (self.retry_at.is_none(), self.unsaved.is_empty());
        self.retry_at = (!is_saved).then(|| Instant::now() + RETRY_EVERY);
        if is_saved != was_saved {
            reports.add(boot_time(), Report::LaunchSaved(is_saved));
        }
    }
}
