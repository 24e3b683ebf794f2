//! The lock that lets only one restore or resume run at a time.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::time::Duration;

use camino::Utf8Path;

use super::waiting::WaitingFor;
use crate::error::RestoreError;
use crate::sys::RunningProcess;
use crate::{Error, StateDir};

const RETRY_INTERVAL: Duration = Duration::from_millis(50);
/// A short wait, as when two restores start together, needs no explanation.
const TRIES_BEFORE_NOTICE: u32 = 40;

/// Waits for any other restore, and tells `on_wait` of that once. The lock is held while the file is open.
pub(super) fn take(state: &StateDir, on_wait: &mut dyn FnMut(WaitingFor)) -> Result<File, Error> {
    let path = state.path().join("restore.lock");
    let cannot_lock = |cause: io::Error| Error::Io { what: format!("lock {path}"), cause };
    let mut lock = File::options().create(true).append(true).open(&path).map_err(cannot_lock)?;
    for tries in 0.. {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(cause)) => return Err(cannot_lock(cause)),
            Err(TryLockError::WouldBlock) => {}
        }
        if tries >= TRIES_BEFORE_NOTICE
            && let Some(owner) = owner_of(&path)
            && owner.is_stopped()
        {
            return Err(RestoreError::OtherRestoreIsStopped { pid: owner.id.pid }.into());
        }
        if tries == TRIES_BEFORE_NOTICE {
            on_wait(WaitingFor::OtherRestore { lock: path.clone() });
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
    // The pid only improves a message, so a full disk need not stop the restore.
    if let Err(error) = write_own_pid(&mut lock) {
        tracing::debug!(%error, "cannot write a restore's pid to its lock");
    }
    Ok(lock)
}

/// `None` if the owner has not written its pid, or has ended since.
fn owner_of(lock: &Utf8Path) -> Option<RunningProcess> {
    let text = fs::read_to_string(lock).ok()?;
    RunningProcess::new(text.parse().ok()?)
}

fn write_own_pid(lock: &mut File) -> io::Result<()> {
    lock.set_len(0)?;
    write!(lock, "{}", std::process::id())
}
