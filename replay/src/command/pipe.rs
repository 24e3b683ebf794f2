//! Output whose reader may leave early.

use std::io::{self, ErrorKind, Write};

/// Discards what is written once the reader has gone, so that a command still finishes with its own exit code.
pub struct DiscardWhenClosed<W> {
    inner: W,
    is_closed: bool,
}

impl<W: Write> DiscardWhenClosed<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, is_closed: false }
    }

    /// Runs the operation on the inner writer, or returns `when_closed` if the reader has gone.
    fn attempt<T>(&mut self, when_closed: T, operation: impl FnOnce(&mut W) -> io::Result<T>) -> io::Result<T> {
        if !self.is_closed {
            match operation(&mut self.inner) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_closed = true,
                result => return result,
            }
        }
        Ok(when_closed)
    }
}

impl<W: Write> Write for DiscardWhenClosed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |inner| inner.write(bytes))
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.attempt((), |inner| inner.write_all(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), Write::flush)
    }
}
