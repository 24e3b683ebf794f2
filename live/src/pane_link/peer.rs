//! The holder's end of a connection to the daemon or to a client. Both directions are buffered, so neither blocks.

use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::wire::{self, Frame, FromHolder, ToHolder};
use crate::sys::{self, Pollable};

pub(crate) struct Peer {
    stream: Pollable<UnixStream>,
    /// The latest descriptor that the peer sent along with its bytes.
    descriptor: Option<OwnedFd>,
    received: Vec<u8>,
    unsent: Vec<u8>,
    pub is_closed: bool,
}

/// Moves as much of `bytes` as fits into a non-blocking descriptor, and returns how many that was.
pub(crate) fn write_some(destination: &mut impl Write, bytes: &mut Vec<u8>) -> io::Result<usize> {
    if bytes.is_empty() {
        return Ok(0);
    }
    match destination.write(bytes) {
        Ok(length) => {
            bytes.drain(..length);
            Ok(length)
        }
        Err(error) if is_not_ready(&error) => Ok(0),
        Err(error) => Err(error),
    }
}

/// Whether a read or write failed only for the moment, and can be tried again.
pub(crate) fn is_not_ready(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

impl Peer {
    pub(crate) fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self {
            stream: Pollable::new(stream),
            descriptor: None,
            received: Vec::new(),
            unsent: Vec::new(),
            is_closed: false,
        })
    }

    pub(crate) fn stream(&self) -> &Pollable<UnixStream> {
        &self.stream
    }

    pub(crate) fn take_descriptor(&mut self) -> Option<OwnedFd> {
        self.descriptor.take()
    }

    pub(crate) fn unsent_bytes(&self) -> usize {
        self.unsent.len()
    }

    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        wire::push_bytes(&mut self.unsent, bytes);
        self.flush();
    }

    pub(crate) fn send(&mut self, message: &FromHolder) {
        wire::push_message(&mut self.unsent, message);
        self.flush();
    }

    /// Sends as much as the socket takes.
    pub(crate) fn flush(&mut self) {
        if write_some(&mut *self.stream, &mut self.unsent).is_err() {
            self.is_closed = true;
        }
    }

    /// Blocks until all is sent, or until the peer has taken nothing for `timeout`.
    pub(crate) fn finish(mut self, timeout: Duration) -> io::Result<()> {
        self.stream.set_nonblocking(false)?;
        self.stream.set_write_timeout(Some(timeout))?;
        self.stream.write_all(&self.unsent)
    }

    /// Reads once from the socket, for [`Self::next_frame`]. `buffer` is scratch space.
    pub(crate) fn read(&mut self, buffer: &mut [u8]) {
        match sys::receive_with_descriptor(&self.stream, buffer, &mut self.descriptor) {
            Err(error) if is_not_ready(&error) => {}
            Ok(0) | Err(_) => self.is_closed = true,
            Ok(length) => self.received.extend_from_slice(&buffer[..length]),
        }
    }

    /// `None` until a whole frame has been read. A frame that is too long closes the connection.
    pub(crate) fn next_frame(&mut self) -> Option<Frame<ToHolder>> {
        let mut rest = &self.received[..];
        match wire::receive(&mut rest) {
            Ok(frame) => {
                let length = self.received.len() - rest.len();
                self.received.drain(..length);
                Some(frame)
            }
            Err(error) => {
                if error.kind() == ErrorKind::InvalidData {
                    self.is_closed = true;
                }
                None
            }
        }
    }
}
