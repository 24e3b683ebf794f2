//! Event time: it starts from the wall clock and then follows the boot clock, so it never goes back.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use camino::Utf8Path;
use paneward_engine::{Millis, Time};

use crate::sys::{boot_id, boot_time};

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
    /// Within one boot it goes on from the last daemon's clock, so that an outage keeps its length although the wall
    /// clock was set back.
    pub(crate) fn resume(latest: Time, saved: &Utf8Path) -> Self {
        let (boot, earlier) = (boot_id(), fs::read_to_string(saved).unwrap_or_default());
        let earlier = earlier.strip_prefix(&boot).and_then(|rest| rest.parse().ok());
        let ahead_of_boot = (wall_time().max(latest) - boot_time()).max(earlier.unwrap_or(Millis::MIN));
        // Without it, the next daemon starts from the wall clock.
        let _ = fs::write(saved, format!("{boot}{ahead_of_boot}"));
        Self { ahead_of_boot }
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
