//! Disk space set aside for a holder's reports. A full disk may keep a daemon from starting, and the reports must then
//! outlive the holder.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::HostEvent;
use paneward_support::files::open_regular_with;
use paneward_support::text::to_json;

/// This holds over a hundred reports.
const RESERVE_BYTES: usize = 32 << 10;

/// A JSON list of reports, padded with spaces so that it can be overwritten in place.
#[derive(Clone)]
pub(crate) struct ReportReserve(pub(super) Utf8PathBuf);

impl ReportReserve {
    pub(crate) fn path(&self) -> &Utf8Path {
        &self.0
    }

    /// A pane works without a reserve, and its launch record needs the last of the space more.
    pub(super) fn claim(&self) {
        let file = open_regular_with(&self.0, File::options().write(true).create(true).mode(0o600));
        if file.and_then(|file| file.write_all_at(&padded(&[]), 0)).is_err() {
            let _ = fs::remove_file(&self.0);
        }
    }

    /// Stores as many of the latest reports as fit, and gives the file the time of the last.
    pub(crate) fn store(&self, events: &[HostEvent], last_at: SystemTime) -> io::Result<()> {
        let file = open_regular_with(&self.0, File::options().write(true))?;
        file.write_all_at(&padded(events), 0)?;
        file.set_modified(last_at)?;
        file.sync_all()
    }
}

fn padded(mut events: &[HostEvent]) -> Vec<u8> {
    loop {
        let mut bytes = to_json(&events).into_bytes();
        if bytes.len() <= RESERVE_BYTES {
            bytes.resize(RESERVE_BYTES, b' ');
            return bytes;
        }
        events = &events[events.len().div_ceil(8)..];
    }
}

#[cfg(test)]
mod tests {
    use paneward_engine::{Report, Time};

    use super::*;

    #[test]
    fn the_latest_reports_are_kept_when_not_all_fit() {
        let event = |n| HostEvent { pane: "a".into(), holder: "h1".into(), n, at: Time(1), report: Report::Ready };
        let events: Vec<HostEvent> = (1..=1_024).map(event).collect();

        let bytes = padded(&events);

        let kept: Vec<HostEvent> = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(bytes.len(), RESERVE_BYTES);
        assert!(kept.len() > 100 && events.ends_with(&kept), "{} reports are kept", kept.len());
    }
}
