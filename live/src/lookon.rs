//! Looking on at panes: their views now, and a wake-up whenever they may have changed.

use std::io::{BufRead, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use paneward_engine::PaneName;

use crate::client::{Client, unexpected};
use crate::protocol::{Call, Reply, Status};
use crate::{Error, StateDir};

/// A daemon forgets a prompt whose sender stays away twice as long, and would then take it again.
const MAX_ABSENCE: Duration = Duration::from_secs(30);

/// It outlives the daemon, which it starts again.
pub struct Onlooker<'a> {
    state: &'a StateDir,
    subscription: Call,
    changes: Client,
    questions: Client,
    heard_at: Instant,
}

impl<'a> Onlooker<'a> {
    /// `subscription` is [`Call::Follow`] or [`Call::Send`].
    pub fn new(state: &'a StateDir, subscription: Call) -> Result<Self, Error> {
        let changes = Client::ask(state, &subscription)?.0;
        Ok(Self { state, subscription, changes, questions: Client::start(state)?, heard_at: Instant::now() })
    }

    fn reconnect(&mut self) -> Result<(), Error> {
        if self.heard_at.elapsed() > MAX_ABSENCE && matches!(self.subscription, Call::Send { .. }) {
            return Err(Error::failed(
                "the daemon went away, so whether the prompt was typed is unknown",
                "look at the pane before you send it again",
            ));
        }
        (self.changes, self.questions) = (Client::ask(self.state, &self.subscription)?.0, Client::start(self.state)?);
        Ok(())
    }

    /// Of these panes, or of all.
    pub fn peek(&mut self, panes: &[PaneName]) -> Result<Status, Error> {
        let call = Call::Peek(panes.to_vec());
        let reply =
            self.questions.call(&call).or_else(|_| self.reconnect().and_then(|()| self.questions.call(&call)))?;
        self.heard_at = Instant::now();
        if let Reply::Status(status) = reply { Ok(status) } else { Err(unexpected(&reply)) }
    }

    /// Says whether something may have changed in that time.
    pub fn wait(&mut self, patience: Duration) -> Result<bool, Error> {
        let stream = &mut self.changes.0;
        let patience = patience.clamp(Duration::from_millis(1), MAX_ABSENCE / 2);
        stream.get_ref().set_read_timeout(Some(patience)).map_err(Error::io("wait for the daemon"))?;
        match stream.fill_buf().map(<[u8]>::len) {
            Ok(length @ 1..) => stream.consume(length),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => return Ok(false),
            _ => self.reconnect()?,
        }
        Ok(true)
    }
}

impl AsFd for Onlooker<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.changes.0.get_ref().as_fd()
    }
}
