//! The calls that several commands make, each as one function.

use std::time::Duration;

use paneward_engine::verify::Snapshot;
use paneward_engine::{Command, Decision, PaneName, PaneView, SessionId};

use super::connection::{Client, unexpected};
use crate::error::DaemonError;
use crate::protocol::{Call, Home, Reply, Status};
use crate::{Error, StateDir};

/// How long a command that matters little may hold up its caller.
const HINT_TIMEOUT: Duration = Duration::from_millis(500);

/// The status, once the daemon has read all that is on disk. This starts a daemon if none runs.
pub fn status(state: &StateDir) -> Result<Status, Error> {
    let (_, reply) = Client::ask(state, &Call::Status)?;
    match reply {
        Reply::Status(status) => Ok(status),
        reply => Err(unexpected(&reply)),
    }
}

/// The status, for a command that also works without a daemon. `None` if none runs, or it does not answer.
pub(crate) fn status_if_running(state: &StateDir) -> Option<Status> {
    match Client::connect(state)?.call(&Call::Status) {
        Ok(Reply::Status(status)) => Some(status),
        _ => None,
    }
}

/// The panes that a running daemon knows. This starts no daemon.
pub fn known_panes(state: &StateDir) -> Vec<PaneView> {
    match status_if_running(state) {
        Some(status) => status.panes,
        None => Vec::new(),
    }
}

/// Has a running daemon journal all that is on disk. Returns why the journal cannot be written, if it cannot.
pub fn flush_journal(state: &StateDir) -> Option<String> {
    status_if_running(state)?.journal_error
}

/// What the engine has made of a command.
pub struct Decided {
    pub decisions: Vec<Decision>,
    /// The panes after the command.
    pub snapshot: Snapshot,
}

pub fn decide(state: &StateDir, command: Command) -> Result<Decided, Error> {
    let (_, reply) = Client::ask(state, &Call::Command(command))?;
    match reply {
        Reply::Decided { decisions, snapshot } => Ok(Decided { decisions, snapshot }),
        reply => Err(unexpected(&reply)),
    }
}

/// For a command that may be lost without harm. This starts no daemon, and does not wait long for one.
pub(crate) fn hint(state: &StateDir, command: Command) {
    if let Some(mut client) = Client::connect(state)
        && let Err(error) = client.call_with_timeout(&Call::Command(command), Some(HINT_TIMEOUT))
    {
        tracing::debug!(%error, "the daemon has not taken a hint");
    }
}

/// Tells the daemon that the user has seen the pane's latest turn.
pub fn mark_read(state: &StateDir, pane: &PaneName) {
    hint(state, Command::MarkRead { pane: pane.clone() });
}

/// Has the daemon store all that is new of history and, given agents' homes, of the links in them.
/// Returns whether all of it is stored.
pub fn catch_up(state: &StateDir, homes: Option<Vec<Home>>) -> Result<bool, Error> {
    let call = match homes {
        Some(homes) => Call::Sweep(homes),
        None => Call::AwaitFiled,
    };
    // The first sweep reads every log, which can take any time.
    let reply = Client::start(state)?.call_with_timeout(&call, None)?;
    Ok(matches!(reply, Reply::Done))
}

/// Has a running daemon make the copies that are due, and give up those of the `forgotten` sessions.
pub fn flush_copies(state: &StateDir, forgotten: Vec<SessionId>) -> Result<(), Error> {
    let Some(mut client) = Client::connect(state) else { return Ok(()) };
    // The first copy of a long conversation can take any time.
    client.call_with_timeout(&Call::FlushCopies(forgotten), None)?;
    Ok(())
}

/// Stops the daemon, and returns whether one was running.
pub fn stop(state: &StateDir) -> Result<bool, Error> {
    // The marker comes first, so that holders do not replace a daemon that has only just died. Writing it fails if
    // there is no state directory or no space, and neither is a reason to leave a daemon running.
    if let Err(error) = std::fs::write(state.stopped(), "") {
        tracing::debug!(%error, "cannot mark the daemon as stopped");
    }
    let Some(client) = Client::connect(state) else { return Ok(false) };
    if client.stop_daemon() { Ok(true) } else { Err(DaemonError::DidNotStop { lock: state.lock() }.into()) }
}
