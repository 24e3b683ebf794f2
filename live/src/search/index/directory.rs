//! The index's directory: its segments, its lock, and erasing it.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::SessionId;
use paneward_support::files::entries;
use rayon::prelude::*;

use super::segment::{LIST, Segment};
use crate::config::Config;
use crate::stores::files::is_absent;
use crate::{Error, StateDir};

const LOCK_RETRY_AFTER: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub(super) struct Directory {
    state: StateDir,
    pub path: Utf8PathBuf,
}

impl Directory {
    pub(super) fn of(state: &StateDir) -> Self {
        Self { state: state.clone(), path: state.index() }
    }

    /// Fails if the settings switch the index off, or cannot be read. An index that is switched off is erased.
    pub(super) fn configured() -> Result<Self, Error> {
        let directory = Self::of(&StateDir::from_environment()?);
        if Config::load()?.search.index {
            return Ok(directory);
        }
        directory.erase()?;
        Err(Error::usage("the index is switched off", "remove `index = false` from [search] in the settings"))
    }

    /// The segments that can be trusted.
    pub(super) fn segments(&self) -> Vec<Segment> {
        let mut lists: Vec<_> = entries(&self.path).filter(|path| path.extension() == Some(LIST)).collect();
        lists.sort();
        lists.par_iter().filter_map(|list| Segment::load(list)).collect()
    }

    /// Creates the directory, and opens it for the lock that an update holds.
    pub(super) fn create(&self) -> Result<File, Error> {
        self.state.secure()?;
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.path);
        created.and_then(|()| File::open(&self.path)).map_err(self.cannot("create"))
    }

    /// Returns whether an update was under way.
    pub(super) fn wait_for_update(&self, longest: Duration) -> bool {
        let Ok(directory) = File::open(&self.path) else { return false };
        let is_locked = || matches!(directory.try_lock_shared(), Err(TryLockError::WouldBlock));
        let deadline = Instant::now() + longest;
        let was_locked = is_locked();
        while was_locked && is_locked() && Instant::now() < deadline {
            std::thread::sleep(LOCK_RETRY_AFTER);
        }
        was_locked
    }

    /// Removes every file that is not of these segments. Only the holder of the lock knows that none is being written.
    pub(super) fn remove_all_but(&self, segments: &[Segment]) -> io::Result<()> {
        let kept: BTreeSet<_> = segments.iter().flat_map(Segment::files).collect();
        for path in entries(&self.path).filter(|path| !kept.contains(path)) {
            match fs::remove_file(&path) {
                Err(error) if !is_absent(&error) && !path.is_dir() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Removes what a damaged segment or a killed update has left, unless an update is under way.
    pub(super) fn remove_leftovers(&self, known_segments: usize) -> io::Result<()> {
        if entries(&self.path).count() > 2 * known_segments {
            let lock = File::open(&self.path)?;
            if lock.try_lock().is_ok() {
                self.remove_all_but(&self.segments())?;
            }
        }
        Ok(())
    }

    fn erase(&self) -> Result<(), Error> {
        match fs::remove_dir_all(&self.path) {
            Err(error) if !is_absent(&error) => Err(self.cannot("erase")(error)),
            _ => Ok(()),
        }
    }

    /// For `map_err`. `verb` completes "cannot ... the index".
    pub(super) fn cannot(&self, verb: &str) -> impl FnOnce(io::Error) -> Error + use<> {
        Error::io(format!("{verb} the index in {}", self.path))
    }
}

/// Takes these conversations out of the index or, with `None`, all.
pub fn forget(state: &StateDir, sessions: Option<&BTreeSet<SessionId>>) -> Result<(), Error> {
    let directory = Directory::of(state);
    // An update that is under way may have them in a segment that has no list yet. It ends once the directory is gone.
    let Some(sessions) = sessions.filter(|_| !directory.wait_for_update(Duration::ZERO)) else {
        return directory.erase();
    };
    let mut segments = directory.segments();
    segments.retain(|segment| !segment.entries.iter().any(|entry| sessions.contains(&entry.session)));
    directory.remove_all_but(&segments).map_err(directory.cannot("erase a part of"))
}
