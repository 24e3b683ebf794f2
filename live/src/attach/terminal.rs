//! This process's own terminal: its raw mode, and reading and writing it.
//!
//! Another program may have left the terminal non-blocking, so a read or write here waits by itself if need be.

use std::io;

use rustix::io::Errno;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use crate::sys::{Interest, wait_until_ready};

/// The terminal is in raw mode while this lives.
pub(super) struct RawMode {
    original: Termios,
}

impl RawMode {
    /// `None` if standard input is not a terminal.
    pub(super) fn enter() -> Option<Self> {
        let original = tcgetattr(io::stdin()).ok()?;
        let mut raw = original.clone();
        raw.make_raw();
        // Not flushing keeps what was typed ahead.
        tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        Some(Self { original })
    }

    pub(super) fn original_modes(&self) -> Termios {
        self.original.clone()
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        restore_modes(&self.original);
    }
}

pub(super) fn restore_modes(modes: &Termios) {
    // This fails only if the terminal is gone.
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, modes);
}

/// Writes all of `bytes` to standard output, without a buffer.
pub(super) fn write_output(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(io::stdout(), bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(Errno::AGAIN | Errno::INTR) => {
                wait_until_ready(io::stdout(), Interest::WRITE, None)?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Reads once from standard input, without a buffer. Returns 0 at its end.
pub(super) fn read_input(buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match rustix::io::read(io::stdin(), &mut *buffer) {
            Err(Errno::AGAIN | Errno::INTR) => {
                wait_until_ready(io::stdin(), Interest::READ, None)?;
            }
            result => return Ok(result?),
        }
    }
}
