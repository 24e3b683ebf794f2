//! Opening the user's terminal a second time.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};

/// The terminal on standard input and output, if that is one, opened anew so that only this copy does not block.
pub(crate) fn reopen_terminal() -> Option<OwnedFd> {
    let [input, output] =
        [rustix::stdio::stdin(), rustix::stdio::stdout()].map(|fd| rustix::termios::ttyname(fd, []).ok());
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    // Another process could not use /dev/tty as this one does.
    let path = input.filter(|path| Some(path) == output.as_ref() && path.as_bytes().starts_with(b"/dev/pts/"))?;
    rustix::fs::open(path, flags, Mode::empty()).ok()
}
