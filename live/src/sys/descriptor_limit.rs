//! The daemon's limit on open descriptors.
//!
//! The daemon needs one for each pane and each client, and the usual soft limit is 1,024.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The soft limit that this process started with, if it has been raised.
static ORIGINAL_LIMIT: OnceLock<u64> = OnceLock::new();

pub(crate) fn raise_descriptor_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // If this fails, the daemon works within the limit that it has.
    if let Some(original) = current
        && current != maximum
        && setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).is_ok()
    {
        ORIGINAL_LIMIT.get_or_init(|| original);
    }
}

/// Like `Command::new`, for a user's program. The program gets the original limit, since a high one breaks `select` and
/// slows whatever closes every descriptor. A shell sets that, because a hook between fork and exec would need unsafe
/// code.
pub(crate) fn command_with_original_limit(program: &str) -> Command {
    // A program that cannot be found is started directly, so that the caller gets the system's error.
    let (Some(limit), Some(path)) = (ORIGINAL_LIMIT.get(), find_executable(program)) else {
        return Command::new(program);
    };
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"ulimit -S -n "$1"; shift; exec "$@""#, "sh", &limit.to_string()]).arg(path);
    shell
}

/// The absolute path that a shell would run for `program`.
fn find_executable(program: &str) -> Option<PathBuf> {
    let candidates = if program.contains('/') {
        vec![PathBuf::from(program)]
    } else {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|directory| directory.join(program)).collect()
    };
    let found = candidates.into_iter().find(|path| is_executable(path))?;
    // Without a current directory, a relative path names nothing.
    std::path::absolute(found).ok()
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
