//! Watching panes: their views now, and a wake-up whenever they may have changed.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use paneward_engine::sending::QueuedPrompt;
use paneward_engine::{Millis, PaneName, Refusal, Time};

use crate::client::{Client, WaitPolicy, unexpected};
use crate::error::DaemonError;
use crate::protocol::{Call, Reply, Status};
use crate::sys::boot_time;
use crate::{Error, StateDir};

/// After this long without a daemon, a prompt is not queued again. A daemon forgets a prompt whose sender stays away
/// twice as long, and would then type it a second time.
const MAX_ABSENCE: Duration = Duration::from_secs(30);
/// A socket's time-out cannot be zero.
const MIN_WAIT: Duration = Duration::from_millis(1);

/// Two connections to the daemon: one for notifications and one for queries. If the daemon dies, the subscription
/// starts another and carries on.
pub struct PaneSubscription<'a> {
    state: &'a StateDir,
    wait_policy: WaitPolicy,
    /// [`Call::Follow`] or [`Call::Send`]. The call is made again on each new daemon.
    subscribing_call: Call,
    notifications: Client,
    queries: Client,
    last_reply_at: Instant,
}

impl<'a> PaneSubscription<'a> {
    pub fn new(state: &'a StateDir) -> Result<Self, Error> {
        Self::connect(state, WaitPolicy::Limited)
    }

    /// For a command with its own `--timeout`, which alone decides how long a stopped daemon is waited for.
    pub fn for_script(state: &'a StateDir) -> Result<Self, Error> {
        Self::connect(state, WaitPolicy::WhileStopped)
    }

    fn connect(state: &'a StateDir, wait_policy: WaitPolicy) -> Result<Self, Error> {
        let (notifications, _) = Client::ask_with(state, &Call::Follow, wait_policy)?;
        let queries = Client::start(state)?.with_wait_policy(wait_policy);
        Ok(Self {
            state,
            wait_policy,
            subscribing_call: Call::Follow,
            notifications,
            queries,
            last_reply_at: Instant::now(),
        })
    }

    fn reconnect(&mut self) -> Result<(), Error> {
        if self.last_reply_at.elapsed() > MAX_ABSENCE && matches!(self.subscribing_call, Call::Send { .. }) {
            return Err(DaemonError::MayHaveForgottenPrompt.into());
        }
        let (notifications, _) = match Client::ask_with(self.state, &self.subscribing_call, self.wait_policy) {
            // The prompt's pane has closed meanwhile, which the next query will show.
            Err(Error::Refused(Refusal::UnknownPane(_))) => {
                Client::ask_with(self.state, &Call::Follow, self.wait_policy)?
            }
            result => result?,
        };
        self.notifications = notifications;
        self.queries = Client::start(self.state)?.with_wait_policy(self.wait_policy);
        Ok(())
    }

    fn query(&mut self, call: &Call) -> Result<Reply, Error> {
        let reply = match self.queries.call(call) {
            Ok(reply) => reply,
            // The daemon may have died. An error that has another cause comes back from the second attempt.
            Err(_) => {
                self.reconnect()?;
                self.queries.call(call)?
            }
        };
        self.last_reply_at = Instant::now();
        Ok(reply)
    }

    fn query_status(&mut self, call: &Call) -> Result<Status, Error> {
        match self.query(call)? {
            Reply::Status(status) => Ok(status),
            reply => Err(unexpected(&reply)),
        }
    }

    /// The status of all panes, once the daemon has read all that is on disk.
    pub fn status(&mut self) -> Result<Status, Error> {
        self.query_status(&Call::Status)
    }

    /// The status of these panes, or of all if none is named, without reading anything first.
    pub fn peek(&mut self, panes: &[PaneName]) -> Result<Status, Error> {
        self.query_status(&Call::Peek(panes.to_vec()))
    }

    /// Queues a prompt for as long as this subscription lives. The prompt is not typed after `expires`, which is
    /// on the boot clock.
    ///
    /// Only [`Error::Refused`] shows that the prompt was not queued.
    pub fn send(&mut self, pane: &PaneName, ticket: u64, text: &str, expires: Option<Time>) -> Result<(), Error> {
        let call = Call::Send { pane: pane.clone(), ticket, text: text.to_owned(), expires };
        let (notifications, _) = Client::ask_with(self.state, &call, self.wait_policy)?;
        self.notifications = notifications;
        self.subscribing_call = call;
        self.last_reply_at = Instant::now();
        Ok(())
    }

    /// Withdraws the prompt if it is still waiting, and returns how far it had come. `None` if it is unknown.
    pub fn withdraw(&mut self, pane: &PaneName, ticket: u64) -> Result<Option<QueuedPrompt>, Error> {
        match self.query(&Call::Withdraw { pane: pane.clone(), ticket })? {
            Reply::Send(prompt) => Ok(prompt),
            reply => Err(unexpected(&reply)),
        }
    }

    /// Returns once something may have changed, or after `at_most`.
    pub fn wait(&mut self, at_most: Duration) -> Result<(), Error> {
        // The upper bound has the caller query often enough that a quiet daemon is not taken for an absent one.
        let timeout = at_most.clamp(MIN_WAIT, MAX_ABSENCE / 2);
        let is_connected =
            self.notifications.discard_notifications(timeout).map_err(Error::io("wait for the daemon"))?;
        if !is_connected {
            self.reconnect()?;
        }
        Ok(())
    }
}

/// The descriptor becomes readable when something may have changed.
impl AsFd for PaneSubscription<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.notifications.socket().as_fd()
    }
}

/// The same moment on the clock that all processes share.
pub(crate) fn on_boot_clock(instant: Instant) -> Time {
    let remaining = instant.saturating_duration_since(Instant::now());
    boot_time() + Millis::try_from(remaining.as_millis()).unwrap_or(Millis::MAX)
}
