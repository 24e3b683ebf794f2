//! Event time: it starts from the wall clock and then follows the boot clock, so it never goes back.

use std::time::{SystemTime, UNIX_EPOCH};

use paneward_engine::{Millis, Time};

use crate::linux::boot_time;

pub(crate) fn from_system(time: SystemTime) -> Time {
    Time(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX)))
}

pub fn wall_time() -> Time {
    from_system(SystemTime::now())
}

#[derive(Clone, Copy)]
pub(crate) struct Clock {
    ahead_of_boot: Millis,
}

impl Clock {
    pub(crate) fn starting_after(latest: Time) -> Self {
        Self { ahead_of_boot: wall_time().max(latest) - boot_time() }
    }

    pub(crate) fn now(self) -> Time {
        self.of_boot(boot_time())
    }

    pub(crate) fn of_boot(self, time: Time) -> Time {
        time + self.ahead_of_boot
    }

    /// A file's time keeps its age.
    pub(crate) fn of_file(self, time: SystemTime) -> Time {
        self.of_wall(from_system(time))
    }

    pub(crate) fn of_wall(self, time: Time) -> Time {
        self.now() - (wall_time() - time).max(0)
    }
}
