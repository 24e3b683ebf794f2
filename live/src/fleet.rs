//! What the fleet's crate needs of this machine. Nothing here opens a network socket.

use std::fs::DirBuilder;
use std::net::Shutdown;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use camino::Utf8PathBuf;
use paneward_engine::{Command, Decision, PaneName, PaneView, RemoteAction, Time};

use crate::client::{Client, unexpected};
use crate::protocol::{Call, Reply};
use crate::{Error, StateDir, client, state_dir, sys};

pub fn directory(state: &StateDir) -> Utf8PathBuf {
    state.path().join("fleet")
}

/// The machine is in a fleet while this file exists.
pub fn membership_path(state: &StateDir) -> Utf8PathBuf {
    directory(state).join("membership.json")
}

/// Makes [`directory`], which only its owner can enter.
pub fn create_directory(state: &StateDir) -> Result<Utf8PathBuf, Error> {
    state.secure()?;
    let path = directory(state);
    DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(Error::io(format!("create {path}")))?;
    Ok(path)
}

/// A clock that all processes of this machine share. It never goes back, and it counts a suspend.
pub fn boot_time() -> Time {
    sys::boot_time()
}

/// 128 random bits, in hexadecimal.
pub fn random_token() -> Result<String, Error> {
    state_dir::new_token()
}

/// Has the daemon end its bridge, and start one if the machine is in a fleet now.
pub fn restart_bridge(state: &StateDir) -> Result<(), Error> {
    Client::ask(state, &Call::RestartBridge)?;
    Ok(())
}

/// Returns once the journal on disk says who has asked for this.
pub fn journal_control(state: &StateDir, pane: &PaneName, action: RemoteAction, by: &str) -> Result<(), Error> {
    let command = Command::NoteRemote { pane: pane.clone(), action, by: by.to_owned() };
    let (mut daemon, _reply) = Client::ask(state, &Call::Command(command))?;
    match daemon.call(&Call::Peek(vec![pane.clone()]))? {
        Reply::Status(status) => match status.journal_error {
            None => Ok(()),
            Some(error) => Err(Error::failed(
                format!("remote control needs the journal, which fails: {error}"),
                "nothing was done; make room on that machine's disk",
            )),
        },
        reply => Err(unexpected(&reply)),
    }
}

/// Starts a daemon if none runs, and with it the bridge.
pub fn start_daemon(state: &StateDir) -> Result<(), Error> {
    Client::start(state)?;
    Ok(())
}

/// Connects without starting a daemon, which would undo `paneward stop`.
fn connect(state: &StateDir) -> Result<Client, Error> {
    Client::connect(state).ok_or_else(|| Error::failed("no daemon is running", "`paneward status` starts one"))
}

fn follow(state: &StateDir) -> Result<Client, Error> {
    let mut daemon = connect(state)?;
    daemon.call(&Call::Follow)?;
    Ok(daemon)
}

/// The `n` of the latest decision.
pub fn latest_decision(state: &StateDir) -> Result<u64, Error> {
    client::latest_decision(state).ok_or_else(|| Error::failed("the daemon does not answer", "see `paneward status`"))
}

/// The decisions that the running daemon makes from now on.
pub struct NewDecisions(Client);

/// Dropping this ends a wait for the next decision, on whichever thread that is.
pub struct HangUp(UnixStream);

impl NewDecisions {
    pub fn subscribe(state: &StateDir) -> Result<(Self, HangUp), Error> {
        let daemon = follow(state)?;
        let socket = daemon.socket().try_clone().map_err(Error::io("copy the daemon's socket"))?;
        Ok((Self(daemon), HangUp(socket)))
    }

    /// `None` when the daemon is gone, has dropped this reader as too slow, or was hung up on.
    pub fn wait_for_next(&mut self) -> Option<Decision> {
        self.0.next_decision()
    }
}

impl Drop for HangUp {
    fn drop(&mut self) {
        // This fails only if the connection has ended already.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

/// The running daemon's panes, and a wait for their next change.
pub struct PaneWatch {
    notifications: Client,
    queries: Client,
}

impl PaneWatch {
    pub fn subscribe(state: &StateDir) -> Result<Self, Error> {
        Ok(Self { notifications: follow(state)?, queries: connect(state)? })
    }

    pub fn panes(&mut self) -> Result<Vec<PaneView>, Error> {
        match self.queries.call(&Call::Peek(Vec::new()))? {
            Reply::Status(status) => Ok(status.panes),
            reply => Err(unexpected(&reply)),
        }
    }

    /// Returns once something may have changed, or after `at_most`. False if the subscription has ended.
    pub fn wait(&mut self, at_most: Duration) -> bool {
        self.notifications.discard_notifications(at_most).unwrap_or(false)
    }
}
