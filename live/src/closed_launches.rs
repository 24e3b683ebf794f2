//! How each recent conversation was launched, so that `resume` has its flags after its pane has closed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use paneward_engine::SessionId;
use paneward_support::files::{entries, write_atomically};

use crate::StateDir;
use crate::launch::{LaunchRecord, Quality};

const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

fn directory(state: &StateDir) -> Utf8PathBuf {
    state.path().join("launches")
}

/// An id can come from a journal, and must not lead out of the directory.
fn path(state: &StateDir, session: &SessionId) -> Utf8PathBuf {
    directory(state).join(format!("{}.json", session.as_str().replace('/', "")))
}

pub(crate) fn load(state: &StateDir, session: &SessionId) -> Option<LaunchRecord> {
    LaunchRecord::load(&path(state, session))
}

pub(crate) fn is_damaged(state: &StateDir, session: &SessionId) -> bool {
    path(state, session).exists() && load(state, session).is_none()
}

/// The record is kept without its first prompt.
pub(crate) fn save(state: &StateDir, session: &SessionId, launch: LaunchRecord) -> io::Result<()> {
    let launch = launch.again(None);
    if load(state, session).as_ref() == Some(&launch) {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory(state))?;
    write_atomically(&path(state, session), &launch.to_bytes()).map(drop)
}

/// Starts the time for which the record is kept. `latest` may be of the pane's next agent, so it only fills a gap.
pub(crate) fn mark_closed(state: &StateDir, session: &SessionId, latest: Option<LaunchRecord>) -> io::Result<()> {
    let is_known = load(state, session).is_some_and(|known| known.quality != Quality::Presumed);
    match latest {
        _ if is_known => File::open(path(state, session))?.set_modified(SystemTime::now()),
        Some(latest) => save(state, session, latest),
        None => Ok(()),
    }
}

pub(crate) fn remove_expired(state: &StateDir, is_open: impl Fn(&str) -> bool) {
    for path in entries(&directory(state)) {
        let age = path.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) && !path.file_stem().is_some_and(&is_open) {
            // One that stays is tried again with the next.
            let _ = fs::remove_file(path);
        }
    }
}
