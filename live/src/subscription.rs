//! Looking on at panes: their views now, and a wake-up whenever they may have changed.

use std::io::{BufRead, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use paneward_engine::sending::Send;
use paneward_engine::{Millis, PaneName, Refusal};

use crate::client::{Client, WaitPolicy, unexpected};
use crate::protocol::{Call, Reply, Status};
use crate::sys::boot_time;
use crate::{Error, StateDir};

/// A daemon forgets a prompt whose sender stays away twice as long, and would then take it again.
const MAX_ABSENCE: Duration = Duration::from_secs(30);

/// It outlives the daemon, which it starts again.
pub struct PaneSubscription<'a> {
    state: &'a StateDir,
    patience: WaitPolicy,
    /// [`Call::Follow`] or [`Call::Send`], which a new daemon is asked again.
    subscription: Call,
    changes: Client,
    questions: Client,
    heard_at: Instant,
}

impl<'a> PaneSubscription<'a> {
    pub fn new(state: &'a StateDir) -> Result<Self, Error> {
        Self::connect(state, WaitPolicy::Limited)
    }

    /// For a command with its own `--timeout`, which alone decides how long a stopped daemon is waited for.
    pub fn for_script(state: &'a StateDir) -> Result<Self, Error> {
        Self::connect(state, WaitPolicy::WhileStopped)
    }

    fn connect(state: &'a StateDir, patience: WaitPolicy) -> Result<Self, Error> {
        let (changes, _) = Client::ask_with(state, &Call::Follow, patience)?;
        let questions = Client::start(state)?.with_patience(patience);
        Ok(Self { state, patience, subscription: Call::Follow, changes, questions, heard_at: Instant::now() })
    }

    fn reconnect(&mut self) -> Result<(), Error> {
        if self.heard_at.elapsed() > MAX_ABSENCE && matches!(self.subscription, Call::Send { .. }) {
            return Err(Error::failed(
                "the daemon went away, and may have forgotten the prompt",
                "look at the pane before you send it again",
            ));
        }
        let (changes, reply) = Client::ask_with(self.state, &self.subscription, self.patience)?;
        self.changes = match reply {
            // The pane has gone meanwhile, which its view will show.
            Reply::Refused(Refusal::UnknownPane(_)) => Client::ask_with(self.state, &Call::Follow, self.patience)?.0,
            Reply::Refused(refusal) => return Err(refusal.into()),
            _ => changes,
        };
        self.questions = Client::start(self.state)?.with_patience(self.patience);
        Ok(())
    }

    fn ask(&mut self, call: &Call) -> Result<Reply, Error> {
        let reply = match self.questions.call(call) {
            Ok(reply) => reply,
            Err(_) => {
                self.reconnect()?;
                self.questions.call(call)?
            }
        };
        self.heard_at = Instant::now();
        Ok(reply)
    }

    fn ask_for_status(&mut self, call: &Call) -> Result<Status, Error> {
        match self.ask(call)? {
            Reply::Status(status) => Ok(status),
            reply => Err(unexpected(&reply)),
        }
    }

    /// Of all panes, once all that is on disk has been read.
    pub fn status(&mut self) -> Result<Status, Error> {
        self.ask_for_status(&Call::Status)
    }

    /// Of these panes, or of all.
    pub fn peek(&mut self, panes: &[PaneName]) -> Result<Status, Error> {
        self.ask_for_status(&Call::Peek(panes.to_vec()))
    }

    /// Queues a prompt for as long as this subscription lives. It is not typed after `deadline`.
    pub fn send(
        &mut self,
        pane: &PaneName,
        ticket: u64,
        text: &str,
        deadline: Option<Instant>,
    ) -> Result<Result<(), Refusal>, Error> {
        let expires = deadline.map(|deadline| {
            let remaining = deadline.saturating_duration_since(Instant::now());
            boot_time() + Millis::try_from(remaining.as_millis()).unwrap_or(Millis::MAX)
        });
        let call = Call::Send { pane: pane.clone(), ticket, text: text.to_owned(), expires };
        let (changes, reply) = Client::ask_with(self.state, &call, self.patience)?;
        if let Reply::Refused(refusal) = reply {
            return Ok(Err(refusal));
        }
        (self.changes, self.subscription, self.heard_at) = (changes, call, Instant::now());
        Ok(Ok(()))
    }

    /// Withdraws the prompt if it is still waiting, and returns how far it had come. `None` if it is unknown.
    pub fn withdraw(&mut self, pane: &PaneName, ticket: u64) -> Result<Option<Send>, Error> {
        match self.ask(&Call::Withdraw { pane: pane.clone(), ticket })? {
            Reply::Send(send) => Ok(send),
            reply => Err(unexpected(&reply)),
        }
    }

    /// Returns once something may have changed, or after `at_most`.
    pub fn wait(&mut self, at_most: Duration) -> Result<(), Error> {
        let stream = &mut self.changes.0;
        let at_most = at_most.clamp(Duration::from_millis(1), MAX_ABSENCE / 2);
        stream.get_ref().set_read_timeout(Some(at_most)).map_err(Error::io("wait for the daemon"))?;
        match stream.fill_buf().map(<[u8]>::len) {
            Ok(length @ 1..) => stream.consume(length),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => self.reconnect()?,
        }
        Ok(())
    }
}

impl AsFd for PaneSubscription<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.changes.0.get_ref().as_fd()
    }
}
