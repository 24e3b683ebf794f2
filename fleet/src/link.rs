//! What the bridge keeps on disk: how far it has published, and how its link to the server stands.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_fleet_engine::gate::Control;
use paneward_fleet_engine::publishing::Position;
use paneward_live::{Error, StateDir, fleet};
use serde::{Deserialize, Serialize};

use crate::files::{self, Loaded};

const START_TIMEOUT: Duration = Duration::from_secs(3);
pub(crate) const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// This outlives `fleet leave`, so that a machine which joins again repeats nothing.
    pub position: Option<Position>,
    /// The bridge that has written the rest.
    pub pid: Option<u32>,
    /// The server has taken the latest summary.
    pub is_connected: bool,
    pub control: Option<Control>,
    /// Why the panes are not published.
    pub panes_problem: Option<String>,
    /// Why the decisions are not published.
    pub decisions_problem: Option<String>,
}

impl Link {
    /// A damaged file counts as none. The bridge then starts a new epoch, which followers are told of.
    pub(crate) fn load(state: &StateDir) -> Result<Self, Error> {
        match files::load(&path(state))? {
            Loaded::Whole(link) => Ok(link),
            Loaded::Missing | Loaded::Damaged => Ok(Self::default()),
        }
    }

    /// Like the file, but without what a bridge that has ended said of itself.
    pub fn current(state: &StateDir) -> Result<Self, Error> {
        let link = Self::load(state)?;
        let lock = open_lock(state)?;
        let is_running = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        let pid_in_lock = std::io::read_to_string(&lock).ok().and_then(|text| text.parse().ok());
        if is_running && link.pid.is_some() && link.pid == pid_in_lock {
            return Ok(link);
        }
        Ok(Self { position: link.position, ..Self::default() })
    }

    /// Like [`Self::current`], but a bridge that has just started gets a moment to find out how its link stands.
    pub fn once_started(state: &StateDir) -> Result<Self, Error> {
        let started = Instant::now();
        loop {
            let link = Self::current(state)?;
            if link.is_connected || link.problem().is_some() || started.elapsed() > START_TIMEOUT {
                return Ok(link);
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    pub(crate) fn save(&self, state: &StateDir) -> Result<(), Error> {
        files::save(&path(state), self)
    }

    pub fn problem(&self) -> Option<&str> {
        self.panes_problem.as_deref().or(self.decisions_problem.as_deref())
    }
}

fn path(state: &StateDir) -> Utf8PathBuf {
    fleet::directory(state).join("link.json")
}

/// The running bridge holds a lock on this file, and writes its pid there.
pub(crate) fn open_lock(state: &StateDir) -> Result<File, Error> {
    let path = fleet::directory(state).join("bridge.lock");
    File::options().create(true).read(true).append(true).open(&path).map_err(Error::io(format!("open {path}")))
}
