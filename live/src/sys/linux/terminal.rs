//! Opening a terminal by its path.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{LocalModes, tcgetattr, ttyname};

/// Whether the path is that of a PTY, on the side that programs use.
pub(crate) fn is_pty(path: &Path) -> bool {
    path.starts_with("/dev/pts") && !path.ends_with("ptmx")
}

/// Whether the terminal hands each key on at once. One that cannot be opened does not.
pub(crate) fn is_raw_terminal(path: &Path) -> bool {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let modes = rustix::fs::open(path, flags, Mode::empty()).and_then(tcgetattr);
    modes.is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON))
}

/// Opens the terminal on standard input and output anew, so that the new descriptor alone is non-blocking.
///
/// `None` unless both are the same terminal and it can be opened. The caller then does without lending it.
pub(crate) fn reopen_terminal() -> Option<OwnedFd> {
    let input = ttyname(stdin(), []).ok()?;
    let output = ttyname(stdout(), []).ok()?;
    // Another process could not use /dev/tty as this one does.
    if input != output || !input.as_bytes().starts_with(b"/dev/pts/") {
        return None;
    }
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(input, flags, Mode::empty()).ok()
}
