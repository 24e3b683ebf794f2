//! Finding a program on a `PATH`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Where a shell in `cwd` would find the program. `None` if there is no such executable.
pub fn which(program: &OsStr, search_path: &OsStr, cwd: &Path) -> Option<PathBuf> {
    // Every error of `which_in` means that nothing was found.
    which::which_in(program, Some(search_path), cwd).ok()
}
