//! How a program was launched, kept so that it can be launched again.

mod carriers;
mod discovery;
mod environment;
mod record;
mod redaction;
mod text;

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub(crate) use carriers::{GIVEN_COMMAND, PANE_COMMAND};
pub(crate) use environment::{Sources, Variables, remove_markers};
pub use record::LaunchRecord;
pub(crate) use record::Quality;
pub(crate) use text::{decode, encode};

/// Where a program is, as a shell would find it.
pub fn which(program: &OsStr, search_path: &OsStr, cwd: &Path) -> Option<PathBuf> {
    let has_directory = program.as_encoded_bytes().contains(&b'/');
    let directories = std::env::split_paths(if has_directory { OsStr::new("") } else { search_path });
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    directories.map(|directory| cwd.join(directory).join(program)).find(is_executable)
}
