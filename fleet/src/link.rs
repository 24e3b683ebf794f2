//! What the bridge keeps on disk: how far it has published, and how its link to the server stands.

use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::Time;
use paneward_fleet_engine::Token;
use paneward_fleet_engine::gate::Control;
use paneward_fleet_engine::publishing::Position;
use paneward_fleet_engine::view::OFFLINE_AFTER;
use paneward_live::{Error, StateDir, fleet};
use serde::{Deserialize, Serialize};

use crate::files::{self, Loaded};

const START_TIMEOUT: Duration = Duration::from_secs(3);
pub(crate) const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// This outlives `fleet leave`, so that a machine which joins again repeats nothing.
    pub position: Option<Position>,
    /// That of the membership under which `position` was reached.
    pub joining: Option<Token>,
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
        let mut link = Self::load(state)?;
        let lock = open_lock(state)?;
        let is_running = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        let Some((pid, published_at)) = read_lock(&lock).filter(|(pid, _)| is_running && link.pid == Some(*pid)) else {
            return Ok(Self { position: link.position, ..Self::default() });
        };
        if link.is_connected && fleet::boot_time() - published_at >= OFFLINE_AFTER {
            link.is_connected = false;
            link.panes_problem = Some(format!("the bridge has sent nothing for 15 s; `kill -KILL {pid}` renews it"));
        }
        Ok(link)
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

/// The running bridge holds a lock on this file.
pub(crate) fn open_lock(state: &StateDir) -> Result<File, Error> {
    let path = fleet::directory(state).join("bridge.lock");
    let mut options = File::options();
    options.create(true).truncate(false).read(true).write(true).open(&path).map_err(Error::io(format!("open {path}")))
}

/// Writes the bridge's pid, and when it last published on the boot clock. Unlike a save, this does not wait for the disk.
pub(crate) fn sign_lock(lock: &File, published_at: Time) {
    // If this fails, `fleet status` cannot tell that the bridge runs. A full disk need not stop it.
    let _ = lock.write_all_at(format!("{:10} {:20}\n", std::process::id(), published_at.0).as_bytes(), 0);
}

pub(crate) fn read_lock(lock: &File) -> Option<(u32, Time)> {
    let text = std::io::read_to_string(lock).ok()?;
    let (pid, time) = text.trim().split_once(' ')?;
    Some((pid.parse().ok()?, Time(time.trim().parse().ok()?)))
}
