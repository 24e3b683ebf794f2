//! A connection to the holder, which is never waited for.

use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::wire::{self, Frame, FromHolder, ToHolder};
use crate::sys;

pub(crate) struct Peer {
    pub stream: UnixStream,
    /// The latest descriptor that came with its bytes.
    pub lent: Option<OwnedFd>,
    received: Vec<u8>,
    unsent: Vec<u8>,
    /// When it last took any bytes, or had none waiting.
    pub kept_up_at: Instant,
    pub is_closed: bool,
}

/// Writes what a non-blocking descriptor will take, and says whether that was anything.
pub(crate) fn write_some(to: &mut impl Write, bytes: &mut Vec<u8>) -> io::Result<bool> {
    if bytes.is_empty() {
        return Ok(false);
    }
    match to.write(bytes) {
        Err(error) if is_not_ready(&error) => Ok(false),
        written => Ok(bytes.drain(..written?).len() > 0),
    }
}

pub(crate) fn is_not_ready(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

impl Peer {
    pub(crate) fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self {
            stream,
            lent: None,
            received: Vec::new(),
            unsent: Vec::new(),
            kept_up_at: Instant::now(),
            is_closed: false,
        })
    }

    pub(crate) fn unsent(&self) -> usize {
        self.unsent.len()
    }

    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        self.send_with(|out| wire::push_bytes(out, bytes));
    }

    pub(crate) fn send(&mut self, message: &FromHolder) {
        self.send_with(|out| wire::push_message(out, message));
    }

    fn send_with(&mut self, push: impl FnOnce(&mut Vec<u8>)) {
        if self.unsent.is_empty() {
            self.kept_up_at = Instant::now();
        }
        push(&mut self.unsent);
        self.flush();
    }

    pub(crate) fn flush(&mut self) {
        match write_some(&mut self.stream, &mut self.unsent) {
            Ok(true) => self.kept_up_at = Instant::now(),
            Ok(false) => {}
            Err(_) => self.is_closed = true,
        }
    }

    /// Sends what is left, giving up on a peer that takes nothing for `patience`.
    pub(crate) fn finish(mut self, patience: Option<Duration>) {
        let _ = self.stream.set_nonblocking(false).and_then(|()| self.stream.set_write_timeout(patience));
        let _ = self.stream.write_all(&self.unsent);
    }

    pub(crate) fn fill(&mut self, buffer: &mut [u8]) {
        match sys::receive_with_descriptor(&self.stream, buffer, &mut self.lent) {
            Ok(length @ 1..) => self.received.extend_from_slice(&buffer[..length]),
            Err(error) if is_not_ready(&error) => {}
            _ => self.is_closed = true,
        }
    }

    pub(crate) fn next_frame(&mut self) -> Option<Frame<ToHolder>> {
        let mut rest = &self.received[..];
        let frame =
            wire::receive(&mut rest).inspect_err(|error| self.is_closed |= error.kind() == ErrorKind::InvalidData);
        let used = self.received.len() - rest.len();
        frame.ok().inspect(|_| drop(self.received.drain(..used)))
    }
}
