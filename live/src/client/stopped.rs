//! Noticing that the daemon or a holder is stopped, as by SIGSTOP. Its socket still accepts, and nothing answers.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use paneward_engine::HolderId;

use crate::StateDir;
use crate::sys::{self, RunningProcess};

/// A traced process stops for an instant at each system call, so one look at its state shows nothing.
const LOOKS: usize = 3;
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// A process that does nothing until it is continued.
#[derive(Clone, Copy, Debug)]
pub struct StoppedProcess {
    pub pid: u32,
}

impl StoppedProcess {
    /// The process at the other end of a socket, if it is stopped.
    pub(crate) fn of_peer(stream: &UnixStream) -> Option<Self> {
        let process = Self { pid: sys::peer_pid(stream)? };
        for _ in 0..LOOKS {
            if !process.is_still_stopped() {
                return None;
            }
            std::thread::sleep(LOOK_EVERY);
        }
        Some(process)
    }

    /// A pane's holder, or the tmux watcher or `serve --stdio` that stands in for it, if that is stopped.
    pub fn of_holder(state: &StateDir, holder: &HolderId) -> Option<Self> {
        Self::of_peer(&sys::connect(&state.holder(holder).socket()).ok()?)
    }

    pub(crate) fn is_still_stopped(self) -> bool {
        RunningProcess::new(self.pid).is_some_and(|process| process.is_stopped())
    }

    /// The next step, for a message.
    pub fn hint(self) -> String {
        format!("`kill -CONT {}` continues it", self.pid)
    }
}
