//! The limit on inotify watches. The `notify` crate does the watching itself, on every system.

/// What the system calls its file notifications, for messages.
pub(crate) const NAME: &str = "inotify";
pub(crate) const RAISE_LIMIT_COMMAND: &str = "sudo sysctl fs.inotify.max_user_watches=65536";

/// How many watches one user may have, if that can be read.
pub(crate) fn limit() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
    text.trim().parse().ok()
}
