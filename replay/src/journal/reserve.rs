//! Space set aside for steps that their segment has no room for, so that a kill on a full disk does not lose them.
//!
//! The file holds the journal's version, the link that the first frame follows, and frames as a segment has them.
//! It is never cleared: frames that reached their segment later do not follow the journal's last link.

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
    /// The link and the length of what was last stored.
    stored: (Link, usize),
}

impl Reserve {
    pub(super) fn open(directory: &Utf8Path) -> io::Result<Self> {
        Ok(Self { file: fixed_file::open(&path(directory), RESERVE_BYTES)?, stored: Default::default() })
    }

    /// Stores as much as fits of the frames that follow `previous`.
    pub(super) fn store(&mut self, previous: Link, frames: &[u8]) -> io::Result<()> {
        let mut bytes = [&VERSION.to_le_bytes()[..], &previous].concat();
        bytes.extend(&frames[..frames.len().min(RESERVE_BYTES - bytes.len())]);
        if self.stored != (previous, bytes.len()) {
            self.file.write_all_at(&bytes, 0)?;
            self.file.sync_data()?;
            self.stored = (previous, bytes.len());
        }
        Ok(())
    }
}

/// The frames in the reserve that continue a journal which ends with the link `last`.
pub(super) fn frames_after(directory: &Utf8Path, last: Link) -> Vec<Frame> {
    let bytes = read_regular(&path(directory)).unwrap_or_default();
    match bytes.strip_prefix(&VERSION.to_le_bytes()) {
        Some(chain) => codec::frames_after(last, chain),
        None => Vec::new(),
    }
}
