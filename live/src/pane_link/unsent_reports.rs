//! Leaving a holder's reports on disk while no daemon takes them, so that they outlive the holder and the machine.

use std::sync::mpsc::{Sender, channel};

use camino::Utf8PathBuf;
use paneward_support::files::write_atomically;

/// It writes on a thread of its own, since typing must not wait for the disk. The thread ends when this is dropped.
pub(super) struct UnsentReportsFile(Sender<Vec<u8>>);

impl UnsentReportsFile {
    /// `None` if no thread can be started.
    pub(super) fn start(path: Utf8PathBuf) -> Option<Self> {
        let (sender, versions) = channel::<Vec<u8>>();
        let work = move || {
            while let Some(latest) = versions.recv().into_iter().chain(versions.try_iter()).last() {
                // The holder still has its reports, and gives them to the next daemon if it lives.
                let _ = write_atomically(&path, &latest);
            }
        };
        std::thread::Builder::new().spawn(work).ok().map(|_| Self(sender))
    }

    pub(super) fn write(&self, reports: Vec<u8>) {
        // The thread lives for as long as this sender does.
        let _ = self.0.send(reports);
    }
}
