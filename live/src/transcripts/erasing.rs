//! Erasing the backups that repairs, rewinds and recoveries have left, and the records of those changes.

use std::fs;
use std::io::ErrorKind;

use camino::Utf8Path;
use paneward_support::files::{entries, read_regular};

use super::change_log::ChangeLog;
use super::transcript::Transcript;
use crate::{Error, StateDir};

/// Erases each record that names a path which `is_wanted` accepts, with its backups. Returns how many those were.
pub(crate) fn erase_changes(state: &StateDir, is_wanted: &dyn Fn(&str) -> bool) -> Result<u64, Error> {
    let mut erased = 0;
    for path in entries(&state.undo_records()) {
        let log = read_regular(&path).ok().and_then(|bytes| serde_json::from_slice::<ChangeLog>(&bytes).ok());
        let stems = log.map(|log| log.stems()).unwrap_or_default();
        if !is_wanted(stems.first().map_or("", |own| own.as_str())) {
            continue;
        }
        for stem in &stems {
            erased += erase_backups_of(stem)?;
        }
        remove(&path)?;
    }
    Ok(erased)
}

impl Transcript {
    /// Erases the backups that are not on record, as after a killed run. Returns how many those were.
    pub(crate) fn erase_backups(&self) -> Result<u64, Error> {
        let stems = match self.rows() {
            Some(rows) => vec![format!("{}.{}", rows.database, rows.key).into()],
            None => [self.path(), self.log()]
                .into_iter()
                .chain(self.metadata().map(|path| &**path))
                .map(Utf8Path::to_owned)
                .collect(),
        };
        stems.iter().map(|stem| erase_backups_of(stem)).sum()
    }
}

/// Also erases what a killed run has staged.
pub(crate) fn erase_backups_of(stem: &Utf8Path) -> Result<u64, Error> {
    let mut erased = 0;
    for path in entries(stem.parent().unwrap_or(stem)) {
        let suffix = path.as_str().strip_prefix(stem.as_str()).unwrap_or_default();
        if suffix.starts_with(".bak-pre-") || suffix.starts_with(".paneward-") {
            remove(&path)?;
            erased += 1;
        }
    }
    Ok(erased)
}

fn remove(path: &Utf8Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(format!("remove {path}"))(error)),
        _ => Ok(()),
    }
}
