//! The boot clock, and the id that tells one boot from the next.

use paneward_engine::Time;

/// Milliseconds since boot, counting suspend. Every process reads the same clock.
pub(crate) fn boot_time() -> Time {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    Time(now.tv_sec * 1000 + now.tv_nsec / 1_000_000)
}

/// One line, which differs after each boot. Where `/proc` hides it, it is empty, and all boots look alike.
pub(crate) fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
