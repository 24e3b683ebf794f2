//! One restore at a time.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::time::Duration;

use crate::sys::RunningProcess;
use crate::{Error, StateDir};

const TRY_EVERY: Duration = Duration::from_millis(50);
/// Two restores that start together need no explanation.
const TRIES_BEFORE_NOTICE: u32 = 40;

/// Waits for any other restore. `on_wait` is told of that once.
pub(super) fn take(state: &StateDir, on_wait: &dyn Fn(&str)) -> Result<File, Error> {
    let path = state.path().join("restore.lock");
    let failed = || Error::io(format!("lock {path}"));
    let mut lock = File::options().create(true).append(true).open(&path).map_err(failed())?;
    for tries in 0.. {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(failed()(error)),
            Err(TryLockError::WouldBlock) if tries < TRIES_BEFORE_NOTICE => {}
            Err(TryLockError::WouldBlock) => {
                let owner = fs::read_to_string(&path).ok().and_then(|pid| RunningProcess::new(pid.parse().ok()?));
                if let Some(pid) = owner.filter(RunningProcess::is_stopped).map(|owner| owner.id.pid) {
                    let hint = format!("continue it with `fg` or `kill -CONT {pid}`, or end it, and try again");
                    return Err(Error::failed(format!("another restore, with pid {pid}, is stopped"), hint));
                }
                if tries == TRIES_BEFORE_NOTICE {
                    on_wait(&format!("Waiting for another restore, whose pid is in {path}."));
                }
            }
        }
        std::thread::sleep(TRY_EVERY);
    }
    // The pid only improves a message, so a full disk need not stop the restore.
    let _ = lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id()));
    Ok(lock)
}
