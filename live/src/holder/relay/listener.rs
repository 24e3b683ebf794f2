//! The holder's socket, and the connections to it that have yet to say what they are for, or to take their answer.

use std::collections::VecDeque;
use std::io;
use std::os::unix::net::UnixListener;

use crate::pane_link::peer::Peer;
use crate::pane_link::wire::{Frame, ToHolder};
use crate::sys::{self, Interest, Pollable, Poller};

/// Past this many silent connections, the oldest is closed.
const MAX_NEW_CONNECTIONS: usize = 16;

/// Past this many callers that have not taken their whole answer, the oldest is cut off.
const MAX_ANSWERED: usize = 16;

pub(super) struct Listener {
    socket: Pollable<UnixListener>,
    new_connections: VecDeque<Peer>,
    answered: VecDeque<Peer>,
}

impl Listener {
    pub(super) fn new(socket: UnixListener) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket: Pollable::new(socket), new_connections: VecDeque::new(), answered: VecDeque::new() })
    }

    /// Call [`Self::read_first_messages`] and [`Self::send_answers`] when `connection` is ready, and
    /// [`Self::accept`] when `socket` is.
    pub(super) fn watch<Source: Copy>(
        &self,
        poller: &mut Poller<Source>,
        connection: Source,
        socket: Source,
    ) -> io::Result<()> {
        for peer in &self.new_connections {
            poller.watch(connection, peer.stream(), Interest::READ)?;
        }
        for peer in &self.answered {
            poller.watch(connection, peer.stream(), Interest::WRITE)?;
        }
        poller.watch(socket, &self.socket, Interest::READ)
    }

    pub(super) fn accept(&mut self) {
        if let Err(error) = self.try_accept() {
            // The caller finds its connection closed, or still waiting for the next round.
            tracing::debug!(%error, "cannot accept a connection to a holder");
        }
    }

    fn try_accept(&mut self) -> io::Result<()> {
        // Making room first frees a descriptor for the new connection.
        if self.new_connections.len() > MAX_NEW_CONNECTIONS {
            self.new_connections.pop_front();
        }
        let (stream, _address) = self.socket.accept()?;
        if sys::is_own_user(&stream) {
            self.new_connections.push_back(Peer::new(stream)?);
        }
        Ok(())
    }

    /// Keeps a caller's connection until it has taken what it was sent.
    pub(super) fn finish_answer(&mut self, caller: Peer) {
        if caller.unsent_bytes() == 0 {
            return;
        }
        if self.answered.len() >= MAX_ANSWERED {
            self.answered.pop_front();
        }
        self.answered.push_back(caller);
    }

    pub(super) fn send_answers(&mut self) {
        self.answered.retain_mut(|caller| {
            caller.flush();
            !caller.is_closed && caller.unsent_bytes() > 0
        });
    }

    /// Hands over each connection whose first message has come. One that begins with anything else is closed.
    pub(super) fn read_first_messages(&mut self, buffer: &mut [u8]) -> Vec<(Peer, ToHolder)> {
        let mut introduced = Vec::new();
        for mut peer in std::mem::take(&mut self.new_connections) {
            peer.read(buffer);
            match peer.next_frame() {
                Some(Frame::Message(message)) => introduced.push((peer, message)),
                None if !peer.is_closed => self.new_connections.push_back(peer),
                Some(Frame::Bytes(_) | Frame::Unknown) | None => {}
            }
        }
        introduced
    }
}
