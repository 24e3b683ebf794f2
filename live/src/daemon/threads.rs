//! Starting the daemon's threads.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Error;

/// A panic in the thread aborts the daemon, which holders then restart. A daemon that lacked one of its threads would
/// seem well and do only part of its work.
pub(super) fn start_thread(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let work_or_abort = || {
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            std::process::abort();
        }
    };
    let _detached = std::thread::Builder::new().spawn(work_or_abort).map_err(Error::io("start a thread"))?;
    Ok(())
}
