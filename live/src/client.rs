//! Calling the daemon, and starting it on demand.

mod sequence;
mod stopped;

use std::io::{self, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use paneward_engine::{Decision, PaneView};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

use crate::protocol::{self, Call, Envelope, Home, Reply, Status};
use crate::state_dir::HOME_VARIABLE;
use crate::sys::{self, own_program};
use crate::{Error, StateDir};

pub use sequence::{DecisionSequence, Item};
pub use stopped::StoppedProcess;

const START_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(20);
/// The daemon gives up a little earlier, and says why.
const RECOUNT_TIMEOUT: Duration = Duration::from_secs(620);
/// While an answer is outstanding, the daemon is looked at this often to see whether it is stopped.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// How long a call waits for a daemon that is stopped, as by SIGSTOP.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WaitPolicy {
    /// As long as for any other answer.
    Limited,
    WhileStopped,
}

pub struct Client(pub(crate) BufReader<UnixStream>, WaitPolicy);

/// Returns once a daemon listens, or another holds the lock.
fn start_daemon(program: &Path, state: &StateDir) -> Result<(), Error> {
    // The daemon outlives this command, and has no use for its secrets. Alerts need the rest.
    let kept = [
        "PANEWARD_",
        "HOME",
        "PATH",
        "USER",
        "LANG",
        "XDG_",
        "DBUS_SESSION_BUS_ADDRESS",
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "TMUX_TMPDIR",
    ];
    let is_kept = |name: &str| kept.iter().any(|it| name == *it || it.ends_with('_') && name.starts_with(it));
    let settings = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept));
    let mut command = Command::new(program);
    command.args(["daemon", "--spawn"]).env_clear().envs(settings).env(HOME_VARIABLE, state.path());
    let output = command.current_dir("/").stdin(Stdio::null()).output().map_err(Error::io("start the daemon"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match complaint.trim().trim_start_matches("Error: ").split_once("\nHint: ") {
        Some((problem, hint)) => Err(Error::failed(format!("the daemon cannot start: {problem}"), hint)),
        None => Ok(()),
    }
}

/// Has a daemon whose socket was deleted notice that. Any other process with that pid ignores the signal.
fn knock(state: &StateDir) {
    let pid = std::fs::read_to_string(state.lock()).ok().and_then(|pid| pid.parse::<u32>().ok()?.try_into().ok());
    let _ = pid.and_then(Pid::from_raw).map(|pid| kill_process(pid, Signal::URG));
}

impl Client {
    /// `None` if no daemon is running.
    pub fn connect(state: &StateDir) -> Option<Self> {
        let stream = sys::connect(&state.socket()).ok().filter(sys::is_own_user)?;
        stream.set_read_timeout(Some(REPLY_TIMEOUT)).ok()?;
        stream.set_write_timeout(Some(REPLY_TIMEOUT)).ok()?;
        Some(Self(BufReader::new(stream), WaitPolicy::Limited))
    }

    pub(crate) fn with_patience(self, patience: WaitPolicy) -> Self {
        Self(self.0, patience)
    }

    pub fn start(state: &StateDir) -> Result<Self, Error> {
        Self::start_with(&own_program()?, state)
    }

    pub(crate) fn start_with(program: &Path, state: &StateDir) -> Result<Self, Error> {
        let deadline = Instant::now() + START_TIMEOUT;
        for attempt in 0.. {
            if let Some(client) = Self::connect(state) {
                return Ok(client);
            }
            if Instant::now() > deadline {
                break;
            }
            // The lock's owner is either about to listen or about to exit.
            std::thread::sleep(Duration::from_millis(10 * attempt));
            state.secure()?;
            knock(state);
            start_daemon(program, state)?;
        }
        let hint = format!("end the process whose pid is in {}, and try again", state.lock());
        Err(Error::failed("a daemon is running, and its socket does not answer", hint))
    }

    fn receive(&mut self) -> io::Result<Reply> {
        Ok(serde_json::from_slice(&protocol::read_line(&mut self.0)?)?)
    }

    fn exchange(&mut self, call: &Call) -> io::Result<Reply> {
        protocol::write_line(self.0.get_mut(), &Envelope { v: protocol::VERSION, call })?;
        if call.needs_recount() {
            self.0.get_ref().set_read_timeout(Some(RECOUNT_TIMEOUT))?;
        }
        self.wait_for_answer()?;
        self.receive()
    }

    /// Waits until there is something to read, and tells the user if the daemon is stopped meanwhile.
    fn wait_for_answer(&self) -> io::Result<()> {
        if !self.0.buffer().is_empty() {
            return Ok(());
        }
        let stream = self.0.get_ref();
        let (limit, interval) = (stream.read_timeout()?, Timespec::try_from(LOOK_EVERY).map_err(io::Error::other)?);
        let (mut waiting_since, mut has_told_user) = (Instant::now(), false);
        while rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(stream, PollFlags::IN)], Some(&interval)))? == 0 {
            if let Some(daemon) = StoppedProcess::of_peer(stream) {
                if !std::mem::replace(&mut has_told_user, true) {
                    let _ = writeln!(io::stderr(), "Waiting for the daemon, which is stopped; {}.", daemon.hint());
                }
                match self.1 {
                    WaitPolicy::WhileStopped => waiting_since = Instant::now(),
                    // Even a call that may take any time gives up on a daemon that is not working on it.
                    WaitPolicy::Limited if waiting_since.elapsed() >= REPLY_TIMEOUT => {
                        return Err(ErrorKind::WouldBlock.into());
                    }
                    WaitPolicy::Limited => {}
                }
            }
            if limit.is_some_and(|limit| waiting_since.elapsed() >= limit) {
                return Err(ErrorKind::WouldBlock.into());
            }
        }
        Ok(())
    }

    pub fn call(&mut self, call: &Call) -> Result<Reply, Error> {
        let reply = self.exchange(call);
        refusal_as_error(self.interpret(reply)?)
    }

    /// For a call that is safe to repeat: a daemon that dies under it is started again.
    pub fn ask(state: &StateDir, call: &Call) -> Result<(Self, Reply), Error> {
        let (client, reply) = Self::ask_with(state, call, WaitPolicy::Limited)?;
        Ok((client, refusal_as_error(reply)?))
    }

    /// Like [`Self::ask`], but a refusal is a reply.
    pub(crate) fn ask_with(state: &StateDir, call: &Call, patience: WaitPolicy) -> Result<(Self, Reply), Error> {
        let mut tries = 5;
        loop {
            let mut client = Self::start(state)?.with_patience(patience);
            tries -= 1;
            match client.exchange(call) {
                Err(error) if tries > 0 && error.kind() != ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(20))
                }
                reply => {
                    let reply = client.interpret(reply)?;
                    return Ok((client, reply));
                }
            }
        }
    }

    fn interpret(&self, reply: io::Result<Reply>) -> Result<Reply, Error> {
        const HINT: &str = "run `paneward stop` and try again; agents keep running";
        match reply {
            Ok(Reply::Error(problem)) => Err(Error::failed(problem, HINT)),
            Ok(reply) => Ok(reply),
            Err(error) if error.kind() == ErrorKind::WouldBlock => match StoppedProcess::of_peer(self.0.get_ref()) {
                Some(daemon) => Err(Error::failed("the daemon is stopped", daemon.hint())),
                None => Err(Error::failed("the daemon did not answer in 20 s", HINT)),
            },
            Err(error) => Err(Error::failed(format!("the daemon did not answer: {error}"), HINT)),
        }
    }

    /// The `n` of the latest decision. `None` if the daemon is stopped, or does not say.
    pub fn latest_decision(&mut self) -> Option<u64> {
        if StoppedProcess::of_peer(self.0.get_ref()).is_some() {
            return None;
        }
        match self.call(&Call::LatestDecision) {
            Ok(Reply::LatestDecision(n)) => Some(n),
            _ => None,
        }
    }

    /// After [`Call::Follow`]. `None` when the daemon is gone, or dropped this reader as too slow.
    pub fn next_decision(&mut self) -> Option<Decision> {
        self.0.get_ref().set_read_timeout(None).ok()?;
        loop {
            match self.receive().ok()? {
                Reply::Decision(decision) => return Some(decision),
                Reply::Changed => {}
                _ => return None,
            }
        }
    }
}

fn refusal_as_error(reply: Reply) -> Result<Reply, Error> {
    match reply {
        Reply::Refused(refusal) => Err(refusal.into()),
        reply => Ok(reply),
    }
}

pub fn unexpected(reply: &Reply) -> Error {
    Error::failed(format!("the daemon gave an unexpected answer: {reply:?}"), "run `paneward stop` and try again")
}

pub fn status(state: &StateDir) -> Result<Status, Error> {
    match Client::ask(state, &Call::Status)?.1 {
        Reply::Status(status) => Ok(status),
        reply => Err(unexpected(&reply)),
    }
}

/// Says whether all is stored that there is to know of history and, given homes, of links.
pub fn catch_up(state: &StateDir, homes: Option<Vec<Home>>) -> Result<bool, Error> {
    let mut client = Client::start(state)?;
    // A first sweep takes as long as the logs are.
    client.0.get_ref().set_read_timeout(None).map_err(Error::io("wait for the daemon"))?;
    Ok(matches!(client.call(&homes.map_or(Call::AwaitFiled, Call::Sweep))?, Reply::Done))
}

/// The panes that a running daemon knows. This starts none.
pub fn known_panes(state: &StateDir) -> Vec<PaneView> {
    match Client::connect(state).map(|mut client| client.call(&Call::Status)) {
        Some(Ok(Reply::Status(status))) => status.panes,
        _ => Vec::new(),
    }
}

/// Returns once the daemon has gone, and says whether one was running.
pub fn stop(state: &StateDir) -> Result<bool, Error> {
    // First, so that holders do not replace a daemon that has only just died.
    let _ = std::fs::write(state.stopped(), "");
    let Some(mut client) = Client::connect(state) else { return Ok(false) };
    // It may exit before its answer is out.
    let mut answer = client.exchange(&Call::Stop);
    while answer.is_ok() {
        answer = client.receive();
    }
    match answer {
        Err(error) if error.kind() == ErrorKind::WouldBlock => {
            Err(Error::failed("the daemon did not stop", format!("end the process whose pid is in {}", state.lock())))
        }
        _ => Ok(true),
    }
}
