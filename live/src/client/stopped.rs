//! Noticing that the daemon or a holder is stopped, as by SIGSTOP. Its socket still accepts, and nothing answers.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use paneward_engine::HolderId;

use crate::StateDir;
use crate::error::stopped_process_hint;
use crate::sys::{self, RunningProcess};

/// A traced process stops for an instant at each system call, so a process counts as stopped only if this many
/// checks in a row find it so.
const CHECKS: usize = 3;
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

/// A process that does nothing until it is continued.
#[derive(Clone, Copy, Debug)]
pub struct StoppedProcess {
    pub pid: u32,
}

impl StoppedProcess {
    /// The process at the other end of a socket, if it is stopped.
    pub(crate) fn of_peer(stream: &UnixStream) -> Option<Self> {
        let process = Self { pid: sys::peer_pid(stream)? };
        for _ in 0..CHECKS {
            if !process.is_still_stopped() {
                return None;
            }
            std::thread::sleep(CHECK_INTERVAL);
        }
        Some(process)
    }

    pub(crate) fn of_daemon(state: &StateDir) -> Option<Self> {
        Self::of_peer(&sys::connect(&state.socket()).ok()?)
    }

    /// A pane's holder, or the tmux watcher or `serve --stdio` that stands in for it, if that is stopped.
    pub fn of_holder(state: &StateDir, holder: &HolderId) -> Option<Self> {
        // A holder whose socket refuses is gone, and not stopped.
        let stream = sys::connect(&state.holder(holder).socket()).ok()?;
        Self::of_peer(&stream)
    }

    pub(crate) fn is_still_stopped(self) -> bool {
        RunningProcess::new(self.pid).is_some_and(|process| process.is_stopped())
    }

    /// How the user can continue the process.
    pub fn hint(self) -> String {
        stopped_process_hint(self.pid)
    }
}
