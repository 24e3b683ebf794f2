//! Reading the decisions on record, and then following new ones across restarts of the daemon.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use super::connection::Client;
use super::sequence::{DecisionSequence, Item};
use crate::protocol::Call;
use crate::{Error, StateDir};

const RECONNECT_INTERVAL: Duration = Duration::from_millis(200);

/// The `n` of the latest decision, if a daemon runs and says so. This starts no daemon.
pub fn latest_decision(state: &StateDir) -> Option<u64> {
    Client::connect(state)?.latest_decision()
}

/// A subscription to new decisions. Make it before the journal is read, so that no decision falls between the two.
pub struct Follower {
    daemon: Client,
    /// The `n` of the latest decision before the subscription, if the daemon said so.
    pub latest: Option<u64>,
}

impl Follower {
    /// This starts a daemon if none runs.
    pub fn subscribe(state: &StateDir) -> Result<Self, Error> {
        let latest = Client::start(state)?.latest_decision();
        let (daemon, _) = Client::ask(state, &Call::Follow)?;
        Ok(Self { daemon, latest })
    }

    /// Adds each new decision to `sequence`, until an error.
    pub fn follow(
        self,
        state: &StateDir,
        sequence: &mut DecisionSequence<impl FnMut(Item) -> io::Result<()>>,
    ) -> Result<Infallible, Error> {
        let mut daemon = self.daemon;
        loop {
            while let Some(decision) = daemon.next_decision() {
                sequence.push(decision).map_err(paneward_replay::Error::Print)?;
            }
            daemon = subscribe_to_next_daemon(state);
            sequence.read_journal(state, None)?;
        }
    }
}

/// Waits for a daemon. Starting one from here would undo `paneward stop`.
fn subscribe_to_next_daemon(state: &StateDir) -> Client {
    loop {
        std::thread::sleep(RECONNECT_INTERVAL);
        if let Some(mut daemon) = Client::connect(state)
            && daemon.call(&Call::Follow).is_ok()
        {
            return daemon;
        }
    }
}
