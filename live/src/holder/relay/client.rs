//! The attached client. If it has lent its terminal, keys and output bypass it, which spares two wake-ups for each key.

use std::fs::File;
use std::io::Read;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::pane_link::peer::{Peer, is_not_ready, write_some};
use crate::pane_link::wire::FromHolder;

/// With this much waiting for the client, the program waits too, as it would on a slow terminal.
const MAX_UNSENT_BYTES: usize = 128 * 1024;
/// Unless the terminal takes nothing for this long. It then misses output, and is redrawn later.
pub(super) const STALL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Showing {
    Live,
    /// It has missed output, and is redrawn once it has taken the rest.
    Stalled,
    Suspended,
}

pub(super) struct Client {
    pub peer: Peer,
    pub to_terminal: bool,
    pub showing: Showing,
    /// It does not block.
    pub terminal: Option<File>,
    unshown: Vec<u8>,
}

impl Client {
    pub(super) fn new(mut peer: Peer, to_terminal: bool) -> Self {
        let terminal = peer.lent.take().map(File::from);
        if terminal.is_none() {
            peer.send(&FromHolder::SendKeys);
        }
        Self { peer, to_terminal, showing: Showing::Live, terminal, unshown: Vec::new() }
    }

    pub(super) fn unshown(&self) -> usize {
        if self.terminal.is_some() { self.unshown.len() } else { self.peer.unsent() }
    }

    pub(super) fn is_full(&self) -> bool {
        self.showing == Showing::Live && self.unshown() >= MAX_UNSENT_BYTES
    }

    pub(super) fn stalls_at(&self) -> Option<Instant> {
        (self.to_terminal && self.is_full()).then(|| self.peer.kept_up_at + STALL)
    }

    pub(super) fn show(&mut self, bytes: &[u8]) {
        if self.terminal.is_none() {
            return self.peer.send_bytes(bytes);
        }
        if self.unshown.is_empty() {
            self.peer.kept_up_at = Instant::now();
        }
        self.unshown.extend_from_slice(bytes);
        self.flush();
    }

    pub(super) fn flush(&mut self) {
        match self.terminal.as_mut().map(|terminal| write_some(terminal, &mut self.unshown)) {
            Some(Ok(true)) => self.peer.kept_up_at = Instant::now(),
            Some(Err(_)) => self.peer.is_closed = true,
            Some(Ok(false)) | None => {}
        }
    }

    /// Says how many bytes the terminal had. While the client is suspended, they are its shell's.
    pub(super) fn read_keys(&mut self, buffer: &mut [u8]) -> usize {
        match self
            .terminal
            .as_mut()
            .filter(|_| self.showing != Showing::Suspended)
            .map(|terminal| terminal.read(buffer))
        {
            Some(Ok(length @ 1..)) => length,
            Some(Err(error)) if is_not_ready(&error) => 0,
            None => 0,
            Some(_) => {
                self.peer.is_closed = true;
                0
            }
        }
    }

    /// For a message on which the client takes its terminal back. It gives up on one that takes nothing for `patience`.
    pub(super) fn send_after_output(&mut self, message: &FromHolder, patience: Option<Duration>) {
        let patience = patience.and_then(|it| Timespec::try_from(it).ok());
        while let Some(terminal) = self.terminal.as_ref().filter(|_| !self.unshown.is_empty() && !self.peer.is_closed) {
            let mut fds = [PollFd::new(terminal, PollFlags::OUT), PollFd::new(&self.peer.stream, PollFlags::empty())];
            if rustix::io::retry_on_intr(|| poll(&mut fds, patience.as_ref())).is_err()
                || fds[0].revents() != PollFlags::OUT
            {
                break;
            }
            self.flush();
        }
        self.unshown.clear();
        self.peer.send(message);
    }
}
