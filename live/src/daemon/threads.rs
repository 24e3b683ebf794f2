//! Starting the daemon's threads.

use crate::Error;

/// A panic in any thread ends the daemon, which holders then restart, instead of leaving it deaf.
pub(super) fn start_thread(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let guarded = || {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
            std::process::abort();
        }
    };
    std::thread::Builder::new().spawn(guarded).map(drop).map_err(Error::io("start a thread"))
}
