//! How a program was launched, kept so that it can be launched again.

mod command_variables;
mod discovery;
mod environment;
mod lookup;
mod record;
mod redaction;
mod shell_relaunch;
mod text;

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub(crate) use command_variables::{GIVEN_COMMAND, PANE_COMMAND};
pub(crate) use environment::{Sources, Variables, remove_markers};
pub(crate) use lookup::{launch_of, upgrade_launch_records};
pub use record::LaunchRecord;
pub(crate) use record::Quality;
pub use shell_relaunch::ShellRelaunch;

/// Where a program is, as a shell would find it.
pub fn which(program: &OsStr, search_path: &OsStr, cwd: &Path) -> Option<PathBuf> {
    let has_directory = program.as_encoded_bytes().contains(&b'/');
    let directories = std::env::split_paths(if has_directory { OsStr::new("") } else { search_path });
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    directories.map(|directory| cwd.join(directory).join(program)).find(is_executable)
}
