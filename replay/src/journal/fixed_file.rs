//! Files whose space is claimed in advance, so that they can be overwritten in place when the disk is full.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use camino::Utf8Path;
use paneward_support::files::open_regular_with;

/// Opens or creates the file, and pads it with zeros to `length`.
pub(super) fn open(path: &Utf8Path, length: usize) -> io::Result<File> {
    let file = open_regular_with(path, File::options().write(true).create(true).mode(0o600))?;
    let present = file.metadata()?.len();
    let missing = (length as u64).saturating_sub(present) as usize;
    if missing > 0 {
        file.write_all_at(&vec![0; missing], present)?;
    }
    Ok(file)
}
