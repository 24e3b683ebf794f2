//! The descriptors of one client.
//!
//! A client may lend the holder its terminal. Keys and output then bypass the client's process, which spares two
//! wake-ups for each key. Otherwise they go through its socket.

use std::fs::File;
use std::io::{self, Read, Write};

use crate::holder::multiplexer::ClientId;
use crate::pane_link::peer::{Peer, is_not_ready};
use crate::pane_link::wire::FromHolder;
use crate::sys::{Interest, Pollable, Poller};

/// The most output that is put into the socket's buffer at a time.
const FRAME_BYTES: usize = 64 * 1024;

pub(super) struct Connection {
    pub id: ClientId,
    pub peer: Peer,
    /// The client has been sent its last message, and the connection stays until it has taken that.
    pub is_closing: bool,
    /// The terminal that the client has lent. It is non-blocking.
    terminal: Option<Pollable<File>>,
}

impl Connection {
    pub(super) fn new(id: ClientId, mut peer: Peer) -> Self {
        let terminal = peer.take_descriptor().map(|descriptor| Pollable::new(File::from(descriptor)));
        if terminal.is_none() {
            peer.send(&FromHolder::SendKeys);
        }
        Self { id, peer, is_closing: false, terminal }
    }

    pub(super) fn watch_socket<Source: Copy>(
        &self,
        poller: &mut Poller<Source>,
        source: Source,
        wanted: Interest,
    ) -> io::Result<()> {
        let write = self.peer.unsent_bytes() > 0 || (wanted.write && self.terminal.is_none());
        poller.watch(source, self.peer.stream(), Interest { read: wanted.read, write })
    }

    pub(super) fn watch_terminal<Source: Copy>(
        &self,
        poller: &mut Poller<Source>,
        source: Source,
        wanted: Interest,
    ) -> io::Result<()> {
        match &self.terminal {
            Some(terminal) if wanted.read || wanted.write => poller.watch(source, terminal, wanted),
            _ => Ok(()),
        }
    }

    /// Writes as much as the client takes at the moment, and returns how many bytes that was.
    pub(super) fn write(&mut self, output: &[u8]) -> usize {
        self.peer.flush();
        match &mut self.terminal {
            _ if output.is_empty() => 0,
            Some(terminal) => terminal.write(output).unwrap_or_else(|error| {
                self.peer.is_closed |= !is_not_ready(&error);
                0
            }),
            None if self.peer.unsent_bytes() > 0 => 0,
            None => {
                let frame = &output[..output.len().min(FRAME_BYTES)];
                self.peer.send_bytes(frame);
                frame.len()
            }
        }
    }

    /// Reads from the lent terminal, and returns how many bytes there were.
    pub(super) fn read_keys(&mut self, buffer: &mut [u8]) -> usize {
        let Some(terminal) = &mut self.terminal else { return 0 };
        match terminal.read(buffer) {
            Err(error) if is_not_ready(&error) => 0,
            Ok(0) | Err(_) => {
                self.peer.is_closed = true;
                0
            }
            Ok(length) => length,
        }
    }
}
