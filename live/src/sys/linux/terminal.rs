//! Opening the user's terminal a second time.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::stdio::{stdin, stdout};
use rustix::termios::ttyname;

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
