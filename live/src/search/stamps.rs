//! Telling whether some files have changed, without reading them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use rustix::fs::{AtFlags, Mode, OFlags, Stat, open, stat, statat};
use serde::{Deserialize, Serialize};

use crate::stores::files::is_absent;

/// A file's times advance in ticks, so a second write within this long of a first may leave them as they are.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(25);
/// The same, on a file system that keeps whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// A hash of the paths, identities, sizes and times of some files. Any write to one of them changes it.
///
/// A build with another version of Rust may hash otherwise, and then finds every file changed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp(u64);

pub(super) struct Stamped {
    pub stamp: Stamp,
    pub bytes: u64,
    pub changed: SystemTime,
}

impl Stamped {
    /// Whether any write after `time` changes the stamp.
    pub(super) fn is_settled_at(&self, time: SystemTime) -> bool {
        let has_fraction = self.changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() > 0);
        let tick = if has_fraction { CLOCK_TICK } else { COARSE_CLOCK_TICK };
        time.duration_since(self.changed).unwrap_or_else(|ahead| ahead.duration()) >= tick
    }
}

/// Keeps the latest folder open, since walking each file's whole path would be most of a search's time.
#[derive(Default)]
pub(super) struct Stamper {
    folder: Option<(String, OwnedFd)>,
}

impl Stamper {
    /// Files that do not exist are passed over.
    pub(super) fn stamp<'a>(&mut self, paths: impl IntoIterator<Item = &'a Utf8Path>) -> io::Result<Stamped> {
        let mut hasher = DefaultHasher::new();
        let (mut bytes, mut changed) = (0, Duration::ZERO);
        for path in paths {
            path.as_str().hash(&mut hasher);
            let file = match self.stat(path.as_str()) {
                Err(error) if is_absent(&error) => continue,
                file => file?,
            };
            // Unlike the time of modification, that of the last change cannot be set back.
            (file.st_ino, file.st_size, file.st_mtime, file.st_mtime_nsec, file.st_ctime, file.st_ctime_nsec)
                .hash(&mut hasher);
            bytes += file.st_size.max(0) as u64;
            changed = changed.max(Duration::new(file.st_ctime.max(0) as u64, file.st_ctime_nsec as u32));
        }
        let changed = SystemTime::UNIX_EPOCH.checked_add(changed).unwrap_or(SystemTime::UNIX_EPOCH);
        Ok(Stamped { stamp: Stamp(hasher.finish()), bytes, changed })
    }

    fn stat(&mut self, path: &str) -> io::Result<Stat> {
        let Some((folder, name)) = path.rsplit_once('/').filter(|(folder, _name)| !folder.is_empty()) else {
            return Ok(stat(path)?);
        };
        let open_folder = match self.folder.take() {
            Some(known) if known.0 == folder => known,
            _ => (folder.to_owned(), open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?),
        };
        Ok(statat(&self.folder.insert(open_folder).1, name, AtFlags::empty())?)
    }
}
