//! Disk space set aside for steps that could not be appended, so that a kill on a full disk does not lose them.
//!
//! The file holds the journal's version, the link that the first frame follows, and frames as a segment has them.
//! The file is never cleared. Frames that later reached their segment are ignored, because they do not follow the
//! journal's last link.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_support::files::read_regular;

use super::codec::{self, Frame, Link, VERSION};
use super::fixed_file;

const RESERVE_BYTES: usize = 256 << 10;

fn path(directory: &Utf8Path) -> Utf8PathBuf {
    directory.join("reserve")
}

pub(super) struct Reserve {
    file: File,
    /// The link and the length that were last stored. Frames are only ever added, so these two identify the contents.
    stored_link: Link,
    stored_length: usize,
}

impl Reserve {
    pub(super) fn open(directory: &Utf8Path) -> io::Result<Self> {
        let file = fixed_file::open(&path(directory), RESERVE_BYTES)?;
        Ok(Self { file, stored_link: Link::default(), stored_length: 0 })
    }

    /// Stores as much as fits of the frames that follow the link `previous`.
    pub(super) fn store(&mut self, previous: Link, frames: &[u8]) -> io::Result<()> {
        let mut bytes = VERSION.to_le_bytes().to_vec();
        bytes.extend_from_slice(&previous);
        let room = RESERVE_BYTES - bytes.len();
        bytes.extend_from_slice(&frames[..frames.len().min(room)]);
        if self.stored_link == previous && self.stored_length == bytes.len() {
            return Ok(());
        }

        self.file.write_all_at(&bytes, 0)?;
        self.file.sync_data()?;
        self.stored_link = previous;
        self.stored_length = bytes.len();
        Ok(())
    }
}

/// The frames in the reserve that continue a journal which ends with the link `last`.
pub(super) fn frames_after(directory: &Utf8Path, last: Link) -> Vec<Frame> {
    // If an unreadable reserve held announced decisions, the counters file shows that they are lost.
    let Ok(bytes) = read_regular(&path(directory)) else { return Vec::new() };
    match bytes.strip_prefix(&VERSION.to_le_bytes()) {
        Some(chain) => codec::frames_after(last, chain),
        None => Vec::new(),
    }
}
