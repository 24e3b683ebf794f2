//! Event time: it starts from the wall clock and then follows the boot clock, so it never goes back.

use std::fs;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::Utf8Path;
use paneward_engine::{Millis, Time};

use crate::sys::{boot_id, boot_time};

/// A time before 1970 becomes 1970.
pub(crate) fn from_system(time: SystemTime) -> Time {
    let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    Time(since_epoch.as_millis().try_into().unwrap_or(i64::MAX))
}

pub fn wall_time() -> Time {
    from_system(SystemTime::now())
}

#[derive(Clone, Copy)]
pub(crate) struct Clock {
    ahead_of_boot: Millis,
}

impl Clock {
    /// A clock that is not behind the wall clock, the journal's `latest` time, or the last daemon's clock.
    ///
    /// `file` passes the clock from one daemon to the next within a boot. An outage thus keeps its length even if the
    /// wall clock was set back meanwhile.
    pub(crate) fn resume(latest: Time, file: &Utf8Path) -> Self {
        let boot = boot_id();
        let mut ahead_of_boot = wall_time().max(latest) - boot_time();
        if let Some(saved) = saved_offset(file, &boot) {
            ahead_of_boot = ahead_of_boot.max(saved);
        }
        // Without the file, the next daemon starts from the wall clock.
        if let Err(error) = fs::write(file, format!("{boot}{ahead_of_boot}")) {
            tracing::warn!(%error, "cannot save the daemon's clock");
        }
        Self { ahead_of_boot }
    }

    pub(crate) fn now(self) -> Time {
        self.of_boot(boot_time())
    }

    /// Zero if the deadline has passed.
    pub(crate) fn until(self, deadline: Time) -> Duration {
        Duration::from_millis(u64::try_from(deadline - self.now()).unwrap_or(0))
    }

    /// The event time of a time on the boot clock.
    pub(crate) fn of_boot(self, time: Time) -> Time {
        time + self.ahead_of_boot
    }

    /// Like [`Self::of_wall`], for a file's time.
    pub(crate) fn of_file(self, time: SystemTime) -> Time {
        self.of_wall(from_system(time))
    }

    /// The event time that is as long ago as a time on the wall clock. A time in the future counts as now.
    pub(crate) fn of_wall(self, time: Time) -> Time {
        let now = self.now();
        let age = (wall_time() - time).max(0);
        now - age
    }
}

/// `None` if the file is missing, damaged or from another boot.
fn saved_offset(file: &Utf8Path, boot: &str) -> Option<Millis> {
    let text = fs::read_to_string(file).ok()?;
    text.strip_prefix(boot)?.parse().ok()
}
