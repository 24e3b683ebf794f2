//! A client: a `paneward run` or `paneward attach` that shows the pane.
//!
//! A client may lend the holder its terminal. Keys and output then bypass the client's process, which spares two
//! wake-ups for each key. Otherwise they go through its socket.

use std::fs::File;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use crate::pane_link::peer::{Peer, is_not_ready, write_some};
use crate::pane_link::timer::{earliest, has_passed};
use crate::pane_link::wire::FromHolder;
use crate::sys::{self, Interest, Pollable, Poller};

/// With this much waiting for the client, the program waits too, as it would on a slow terminal.
const MAX_UNSHOWN_BYTES: usize = 128 * 1024;
/// A terminal that takes nothing for this long no longer holds the program up. It misses output, and is redrawn later.
pub(super) const STALL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClientState {
    /// The client gets all output.
    Live,
    /// The client has missed output, and is redrawn once it has taken what is queued.
    Stalled,
    /// The user has pressed Ctrl-Z, so the terminal belongs to the client's shell.
    Suspended,
}

pub(super) struct Client {
    pub peer: Peer,
    /// The client's output goes to a terminal, and not to a file or a pipe.
    pub to_terminal: bool,
    pub state: ClientState,
    /// The terminal that the client has lent. It is non-blocking.
    terminal: Option<Pollable<File>>,
    /// Output that the lent terminal has yet to take.
    terminal_output: Vec<u8>,
    /// See [`Self::send_after_output`].
    waiting_message: Option<FromHolder>,
    waiting_timeout: Option<Duration>,
}

impl Client {
    pub(super) fn new(mut peer: Peer, to_terminal: bool) -> Self {
        let terminal = peer.take_descriptor().map(|descriptor| Pollable::new(File::from(descriptor)));
        if terminal.is_none() {
            peer.send(&FromHolder::SendKeys);
        }
        Self {
            peer,
            to_terminal,
            state: ClientState::Live,
            terminal,
            terminal_output: Vec::new(),
            waiting_message: None,
            waiting_timeout: None,
        }
    }

    /// Watches the client's socket and its lent terminal: for room if output is waiting, and for input if wanted.
    pub(super) fn watch<Source: Copy>(
        &self,
        poller: &mut Poller<Source>,
        socket_source: Source,
        terminal_source: Source,
        wants_input: bool,
    ) -> io::Result<()> {
        let socket_interest = Interest { read: wants_input, write: self.peer.unsent_bytes() > 0 };
        poller.watch(socket_source, self.peer.stream(), socket_interest)?;

        let Some(terminal) = &self.terminal else { return Ok(()) };
        let interest = Interest {
            read: wants_input && self.state != ClientState::Suspended,
            write: !self.terminal_output.is_empty(),
        };
        if interest.read || interest.write {
            poller.watch(terminal_source, terminal, interest)?;
        }
        Ok(())
    }

    pub(super) fn unshown_bytes(&self) -> usize {
        if self.terminal.is_some() { self.terminal_output.len() } else { self.peer.unsent_bytes() }
    }

    /// Whether the program must wait for the client.
    pub(super) fn is_full(&self) -> bool {
        self.state == ClientState::Live && self.unshown_bytes() >= MAX_UNSHOWN_BYTES
    }

    pub(super) fn show(&mut self, bytes: &[u8]) {
        if self.terminal.is_none() {
            self.peer.send_bytes(bytes);
            return;
        }
        if self.terminal_output.is_empty() {
            self.peer.kept_up_at = Instant::now();
        }
        self.terminal_output.extend_from_slice(bytes);
        self.flush_terminal();
    }

    pub(super) fn flush_terminal(&mut self) {
        let Some(terminal) = &mut self.terminal else { return };
        match write_some(&mut **terminal, &mut self.terminal_output) {
            Ok(0) => {}
            Ok(_) => self.peer.kept_up_at = Instant::now(),
            Err(_) => self.peer.is_closed = true,
        }
    }

    /// Reads from the lent terminal, and returns how many bytes there were.
    pub(super) fn read_keys(&mut self, buffer: &mut [u8]) -> usize {
        let Some(terminal) = &mut self.terminal else { return 0 };
        if self.state == ClientState::Suspended {
            return 0;
        }
        match terminal.read(buffer) {
            Err(error) if is_not_ready(&error) => 0,
            Ok(0) | Err(_) => {
                self.peer.is_closed = true;
                0
            }
            Ok(length) => length,
        }
    }

    /// Makes the client get all output again, and calls off a suspension that it has not been told of yet.
    pub(super) fn go_live(&mut self) {
        self.state = ClientState::Live;
        self.waiting_message = None;
    }

    /// Sends a message on which the client takes its terminal back, once that terminal has taken all output. If the
    /// terminal takes nothing for `timeout`, the rest is dropped. This returns at once, and [`Self::advance`] goes on.
    pub(super) fn send_after_output(&mut self, message: FromHolder, timeout: Option<Duration>) {
        self.waiting_message = Some(message);
        self.waiting_timeout = timeout;
        self.peer.kept_up_at = Instant::now();
        self.send_waiting_message();
    }

    fn send_waiting_message(&mut self) {
        let is_wait_over = self.terminal_output.is_empty() || self.peer.is_closed || has_passed(self.gives_up_at());
        if is_wait_over && let Some(message) = self.waiting_message.take() {
            self.terminal_output.clear();
            self.peer.send(&message);
        }
    }

    fn gives_up_at(&self) -> Option<Instant> {
        Some(self.peer.kept_up_at + self.waiting_timeout?)
    }

    fn stalls_at(&self) -> Option<Instant> {
        // A file or a pipe cannot be redrawn, so it never misses output.
        if self.to_terminal && self.is_full() { Some(self.peer.kept_up_at + STALL_TIMEOUT) } else { None }
    }

    /// When [`Self::advance`] next has something to do, if nothing else happens.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let gives_up_at = if self.waiting_message.is_some() { self.gives_up_at() } else { None };
        earliest([self.stalls_at(), gives_up_at])
    }

    /// Call this at the end of each round of the loop.
    pub(super) fn advance(&mut self) {
        if has_passed(self.stalls_at()) {
            self.state = ClientState::Stalled;
        }
        if self.waiting_message.is_some() {
            self.send_waiting_message();
        }
    }
}

/// A client that is no longer attached, and is still being sent its last output and the reason.
pub(super) struct LeavingClient(Client);

impl LeavingClient {
    /// The client is given up on once it has taken nothing for `timeout`.
    pub(super) fn new(mut client: Client, reason: FromHolder, timeout: Option<Duration>) -> Self {
        client.send_after_output(reason, timeout);
        Self(client)
    }

    pub(super) fn watch<Source: Copy>(&self, poller: &mut Poller<Source>, source: Source) -> io::Result<()> {
        self.0.watch(poller, source, source, false)
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.0.gives_up_at()
    }

    /// Sends what the client will take, and returns whether there is more to send.
    pub(super) fn send_more(&mut self) -> bool {
        let client = &mut self.0;
        client.flush_terminal();
        client.peer.flush();
        client.send_waiting_message();
        if client.peer.is_closed || sys::has_hung_up(client.peer.stream()) {
            return false;
        }
        client.waiting_message.is_some() || (client.peer.unsent_bytes() > 0 && !has_passed(client.gives_up_at()))
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::pane_link::wire::{self, Frame};

    const OUTPUT_BYTES: usize = 4 << 20;

    /// A client that is leaving with more output than its terminal holds, the far end of its socket, and that of its
    /// terminal.
    fn leaving_client(timeout: Option<Duration>) -> io::Result<(LeavingClient, UnixStream, UnixStream)> {
        let (holders_socket, socket) = UnixStream::pair()?;
        let (lent_terminal, terminal) = UnixStream::pair()?;
        lent_terminal.set_nonblocking(true)?;
        socket.set_nonblocking(true)?;
        sys::send_with_descriptor(&socket, b"-", Some(OwnedFd::from(lent_terminal)))?;
        let mut peer = Peer::new(holders_socket)?;
        peer.read(&mut [0]);

        let mut client = Client::new(peer, true);
        client.show(&vec![b'x'; OUTPUT_BYTES]);
        Ok((LeavingClient::new(client, FromHolder::Detached { taken_over: false }, timeout), socket, terminal))
    }

    fn is_told_to_leave(socket: &mut UnixStream) -> bool {
        matches!(wire::receive(socket), Ok(Frame::Message(FromHolder::Detached { .. })))
    }

    #[test]
    fn a_client_is_told_to_leave_after_its_last_output_and_nothing_waits_for_that() -> io::Result<()> {
        let (mut leaving, mut socket, mut terminal) = leaving_client(None)?;
        let mut shown = 0;
        while leaving.send_more() {
            assert!(!is_told_to_leave(&mut socket));
            shown += terminal.read(&mut [0; 1 << 16])?;
        }
        assert!(shown > 0);
        assert!(is_told_to_leave(&mut socket));
        drop(leaving);
        assert_eq!(shown + terminal.read_to_end(&mut Vec::new())?, OUTPUT_BYTES);
        Ok(())
    }

    #[test]
    fn a_client_whose_terminal_takes_nothing_is_told_to_leave_all_the_same() -> io::Result<()> {
        let (mut leaving, mut socket, _terminal) = leaving_client(Some(Duration::from_millis(10)))?;
        std::thread::sleep(Duration::from_millis(20));
        assert!(!leaving.send_more());
        assert!(is_told_to_leave(&mut socket));
        Ok(())
    }
}
