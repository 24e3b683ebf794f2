//! One connection to the daemon: making it, sending a call, and waiting for the reply.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use paneward_engine::Decision;

use super::startup::{request_socket_check, start_daemon};
use super::stopped::StoppedProcess;
use crate::error::DaemonError;
use crate::protocol::{self, Call, Envelope, Reply};
use crate::sys::{self, own_program};
use crate::{Error, StateDir};

const START_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause between two attempts to start a daemon grows by this much each time.
const START_BACKOFF: Duration = Duration::from_millis(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(20);
/// For a call that counts every session's messages. The daemon gives up a little earlier, and says why.
const RECOUNT_TIMEOUT: Duration = Duration::from_secs(620);
/// While a reply is outstanding, the client checks this often whether the daemon is stopped.
const STOPPED_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A call that is safe to repeat is made at most this often, if daemons keep dying under it.
const MAX_ATTEMPTS: u32 = 5;
const RETRY_PAUSE: Duration = Duration::from_millis(20);

static RESPECTS_STOP: AtomicBool = AtomicBool::new(false);

/// From now on, this process starts no daemon after `paneward stop`. It is for one that the user has not started.
pub fn respect_stop() {
    RESPECTS_STOP.store(true, Ordering::Relaxed);
}

/// How long a call waits for a daemon that is stopped, as by SIGSTOP.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WaitPolicy {
    /// No longer than for an ordinary reply.
    Limited,
    /// For as long as the daemon is stopped. The caller has a time-out of its own.
    WhileStopped,
}

pub struct Client {
    reader: BufReader<UnixStream>,
    wait_policy: WaitPolicy,
}

impl Client {
    /// Connects to the running daemon. Returns `None` if there is none.
    pub fn connect(state: &StateDir) -> Option<Self> {
        // A socket that is missing or refuses means that no daemon runs.
        let stream = sys::connect(&state.socket()).ok()?;
        if !sys::is_own_user(&stream) {
            return None;
        }
        if let Err(error) = stream.set_write_timeout(Some(REPLY_TIMEOUT)) {
            tracing::warn!(%error, "cannot set a time-out on the daemon's socket");
            return None;
        }
        Some(Self { reader: BufReader::new(stream), wait_policy: WaitPolicy::Limited })
    }

    /// Connects to the daemon, and first starts one if none runs.
    pub fn start(state: &StateDir) -> Result<Self, Error> {
        Self::start_with(&own_program()?, state)
    }

    /// Like [`Self::start`], with the program that is to be the daemon.
    pub(crate) fn start_with(program: &Path, state: &StateDir) -> Result<Self, Error> {
        let deadline = Instant::now() + START_TIMEOUT;
        let mut pause = Duration::ZERO;
        loop {
            if let Some(client) = Self::connect(state) {
                return Ok(client);
            }
            if Instant::now() > deadline {
                return Err(DaemonError::Unreachable { lock: state.lock() }.into());
            }
            // A daemon that holds the lock and does not answer is about to listen, or about to exit.
            std::thread::sleep(pause);
            pause += START_BACKOFF;
            if RESPECTS_STOP.load(Ordering::Relaxed) && state.stopped().exists() {
                continue;
            }
            state.secure()?;
            request_socket_check(state);
            start_daemon(program, state)?;
        }
    }

    pub(crate) fn with_wait_policy(self, wait_policy: WaitPolicy) -> Self {
        Self { wait_policy, ..self }
    }

    pub(crate) fn socket(&self) -> &UnixStream {
        self.reader.get_ref()
    }

    /// Makes a call that is safe to repeat, on a new connection. A daemon that dies under it is started again.
    pub fn ask(state: &StateDir, call: &Call) -> Result<(Self, Reply), Error> {
        Self::ask_with(state, call, WaitPolicy::Limited)
    }

    pub(crate) fn ask_with(state: &StateDir, call: &Call, wait_policy: WaitPolicy) -> Result<(Self, Reply), Error> {
        let mut attempts = 0;
        loop {
            let mut client = Self::start(state)?.with_wait_policy(wait_policy);
            attempts += 1;
            match client.exchange(call, reply_timeout(call)) {
                Err(error) if attempts < MAX_ATTEMPTS && !is_timeout(&error) => {
                    tracing::debug!(kind = %error.kind(), "the daemon went away during a call, which is made again");
                    std::thread::sleep(RETRY_PAUSE);
                }
                result => {
                    let reply = client.interpret(result)?;
                    return Ok((client, reply));
                }
            }
        }
    }

    /// Makes a call once, on this connection.
    pub fn call(&mut self, call: &Call) -> Result<Reply, Error> {
        self.call_with_timeout(call, reply_timeout(call))
    }

    /// With a `timeout` of `None`, the call waits for as long as the daemon works on it.
    pub(super) fn call_with_timeout(&mut self, call: &Call, timeout: Option<Duration>) -> Result<Reply, Error> {
        let result = self.exchange(call, timeout);
        self.interpret(result)
    }

    /// Tells the daemon to stop, and returns whether it has gone in time.
    pub(super) fn stop_daemon(mut self) -> bool {
        // The daemon may exit before its reply is out, so the sign that it has gone is the end of the connection.
        let mut result = self.exchange(&Call::Stop, Some(REPLY_TIMEOUT));
        loop {
            match result {
                Ok(_) => result = self.receive(),
                Err(error) => return !is_timeout(&error),
            }
        }
    }

    /// The `n` of the latest decision. `None` if the daemon is stopped, or does not say.
    pub fn latest_decision(&mut self) -> Option<u64> {
        if StoppedProcess::of_peer(self.socket()).is_some() {
            return None;
        }
        match self.call(&Call::LatestDecision) {
            Ok(Reply::LatestDecision(n)) => Some(n),
            // The number only serves to find gaps, and a daemon of an earlier version does not know the call.
            _ => None,
        }
    }

    /// Waits for the next decision, after [`Call::Follow`].
    ///
    /// Returns `None` when the daemon is gone, or has dropped this reader as too slow. Every error means one of these.
    pub fn next_decision(&mut self) -> Option<Decision> {
        self.socket().set_read_timeout(None).ok()?;
        loop {
            match self.receive().ok()? {
                Reply::Decision(decision) => return Some(decision),
                Reply::Changed => {}
                _ => return None,
            }
        }
    }

    /// Waits until the daemon sends something or `timeout` passes, and discards what was sent.
    /// Returns whether the daemon is still connected.
    pub(crate) fn discard_notifications(&mut self, timeout: Duration) -> io::Result<bool> {
        self.socket().set_read_timeout(Some(timeout))?;
        match self.reader.fill_buf() {
            Ok([]) => Ok(false),
            Ok(bytes) => {
                let length = bytes.len();
                self.reader.consume(length);
                Ok(true)
            }
            Err(error) => Ok(is_timeout(&error) || error.kind() == ErrorKind::Interrupted),
        }
    }

    fn exchange(&mut self, call: &Call, timeout: Option<Duration>) -> io::Result<Reply> {
        protocol::write_line(self.reader.get_mut(), &Envelope { v: protocol::VERSION, call })?;
        self.wait_for_reply(timeout)?;
        self.socket().set_read_timeout(timeout)?;
        self.receive()
    }

    fn receive(&mut self) -> io::Result<Reply> {
        let line = protocol::read_line(&mut self.reader)?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// Waits until there is something to read, and tells the user if the daemon is stopped meanwhile.
    fn wait_for_reply(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.socket().set_read_timeout(Some(STOPPED_CHECK_INTERVAL))?;
        let mut waiting_since = Instant::now();
        let mut has_told_user = false;
        loop {
            match self.reader.fill_buf() {
                Ok(_) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if is_timeout(&error) => {}
                Err(error) => return Err(error),
            }
            let mut limit = timeout;
            if let Some(daemon) = StoppedProcess::of_peer(self.socket()) {
                if !has_told_user {
                    // If stderr is closed, there is nobody to tell.
                    let _ = writeln!(io::stderr(), "Waiting for the daemon, which is stopped; {}.", daemon.hint());
                    has_told_user = true;
                }
                match self.wait_policy {
                    WaitPolicy::WhileStopped => waiting_since = Instant::now(),
                    // Even a call that may take any time gives up on a daemon that is not working on it.
                    WaitPolicy::Limited => limit = Some(REPLY_TIMEOUT),
                }
            }
            if limit.is_some_and(|limit| waiting_since.elapsed() >= limit) {
                return Err(ErrorKind::WouldBlock.into());
            }
        }
    }

    /// Turns a refusal, the daemon's own error and a failure of the connection into an [`Error`].
    fn interpret(&self, result: io::Result<Reply>) -> Result<Reply, Error> {
        let error = match result {
            Ok(Reply::Refused(refusal)) => return Err(Error::Refused(refusal)),
            Ok(Reply::Error(problem)) => DaemonError::Reported(problem),
            Ok(reply) => return Ok(reply),
            Err(error) if is_timeout(&error) => match StoppedProcess::of_peer(self.socket()) {
                Some(daemon) => DaemonError::Stopped { pid: daemon.pid },
                None => DaemonError::TimedOut,
            },
            Err(error) => DaemonError::Disconnected(error),
        };
        Err(error.into())
    }
}

fn reply_timeout(call: &Call) -> Option<Duration> {
    Some(if call.needs_recount() { RECOUNT_TIMEOUT } else { REPLY_TIMEOUT })
}

/// A socket reports that its time-out has passed as `WouldBlock`.
fn is_timeout(error: &io::Error) -> bool {
    error.kind() == ErrorKind::WouldBlock
}

/// The error for a reply that is not one of those that the call can have.
pub fn unexpected(reply: &Reply) -> Error {
    DaemonError::UnexpectedReply(format!("{reply:?}")).into()
}
