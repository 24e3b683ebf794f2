//! Starting a daemon, and learning why it could not start.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::error::DaemonError;
use crate::state_dir::HOME_VARIABLE;
use crate::{Error, StateDir, protocol};

/// The daemon outlives the command that starts it, and has no use for that command's secrets. It inherits only these
/// variables, most of which alerts need.
const INHERITED_VARIABLES: &[&str] =
    &["HOME", "PATH", "USER", "LANG", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "TMUX_TMPDIR"];
const INHERITED_PREFIXES: &[&str] = &["PANEWARD_", "XDG_"];

/// Why a daemon in the background could not start. It passes this to its starter as one line of JSON on stderr.
#[derive(Serialize, Deserialize)]
pub struct StartFailure {
    problem: String,
    hint: String,
}

impl StartFailure {
    pub fn new(error: &Error) -> Self {
        Self { problem: error.to_string(), hint: error.hint() }
    }

    pub fn send_to_starter(&self) {
        if let Err(error) = protocol::write_line(&mut io::stderr(), self) {
            tracing::warn!(%error, "cannot tell the daemon's starter why it did not start");
        }
    }
}

/// Returns once a new daemon listens, or has found that another holds the lock.
pub(super) fn start_daemon(program: &Path, state: &StateDir) -> Result<(), Error> {
    let mut command = Command::new(program);
    command.args(["daemon", "--spawn"]).current_dir("/").stdin(Stdio::null()).env_clear();
    for (name, value) in std::env::vars_os() {
        if name.to_str().is_some_and(is_inherited) {
            command.env(name, value);
        }
    }
    command.env(HOME_VARIABLE, state.path());
    let output = command.output().map_err(Error::io("start the daemon"))?;

    // A line that is no report, such as a warning of the dynamic linker's, does not show that the start failed.
    for line in output.stderr.split(|&byte| byte == b'\n') {
        if let Ok(StartFailure { problem, hint }) = serde_json::from_slice(line) {
            return Err(DaemonError::CannotStart { problem, hint }.into());
        }
    }
    Ok(())
}

fn is_inherited(variable: &str) -> bool {
    INHERITED_VARIABLES.contains(&variable) || INHERITED_PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
}

/// Asks the daemon that holds the lock to check its socket. If that was deleted, the daemon exits and frees the lock.
///
/// The signal is SIGURG, which any other process that has got the same pid ignores.
pub(super) fn request_socket_check(state: &StateDir) {
    if let Some(pid) = pid_in_lock_file(state)
        && let Err(error) = kill_process(pid, Signal::URG)
    {
        tracing::debug!(%error, "the pid in the lock file is no running daemon's");
    }
}

/// `None` if the file is missing or holds no pid, as before the first daemon has run.
fn pid_in_lock_file(state: &StateDir) -> Option<Pid> {
    let text = std::fs::read_to_string(state.lock()).ok()?;
    let pid: u32 = text.parse().ok()?;
    Pid::from_raw(pid.try_into().ok()?)
}
