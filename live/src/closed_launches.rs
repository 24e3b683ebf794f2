//! How each recent session was launched, so that `resume` has its flags after its pane has closed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::SessionId;
use paneward_support::files::{entries, write_atomically};

use crate::StateDir;
use crate::launch::{LaunchRecord, Quality};

const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

fn directory(state: &StateDir) -> Utf8PathBuf {
    state.path().join("launches")
}

/// Slashes are removed because an id can come from a journal, and must not lead out of the directory.
pub(crate) fn path(state: &StateDir, session: &SessionId) -> Utf8PathBuf {
    directory(state).join(format!("{}.json", session.as_str().replace('/', "")))
}

pub(crate) fn load(state: &StateDir, session: &SessionId) -> Option<LaunchRecord> {
    LaunchRecord::load(&path(state, session))
}

/// The sessions that have a record.
pub(crate) fn sessions(state: &StateDir) -> impl Iterator<Item = SessionId> + use<> {
    entries(&directory(state)).filter_map(|path| SessionId::parse(path.file_name()?.strip_suffix(".json")?))
}

pub(crate) fn is_damaged(state: &StateDir, session: &SessionId) -> bool {
    LaunchRecord::is_damaged(&path(state, session))
}

/// Stores the launch as it would resume the session, and so without its first prompt.
pub(crate) fn save(state: &StateDir, session: &SessionId, launch: LaunchRecord) -> io::Result<()> {
    // A custom agent's prompt cannot be told, and how it resumes is looked up when it is needed.
    let launch = if launch.agent.is_custom() { launch } else { launch.again(Some(session)) };
    if load(state, session).as_ref() == Some(&launch) {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory(state))?;
    write_atomically(&path(state, session), &launch.to_bytes())?;
    Ok(())
}

/// Restarts the time for which the session's record is kept.
///
/// `latest` is the pane's latest launch. That may be of the pane's next agent, so it is stored only if the session has
/// no record, or only a presumed one.
pub(crate) fn mark_closed(state: &StateDir, session: &SessionId, latest: Option<LaunchRecord>) -> io::Result<()> {
    if load(state, session).is_some_and(|known| known.quality != Quality::Presumed) {
        return File::open(path(state, session))?.set_modified(SystemTime::now());
    }
    match latest {
        Some(latest) => save(state, session, latest),
        None => Ok(()),
    }
}

/// Removes old records, except those of the sessions whose ids `is_open` accepts.
pub(crate) fn remove_expired(state: &StateDir, is_open: impl Fn(&str) -> bool) {
    for path in entries(&directory(state)) {
        if !is_expired(&path) || path.file_stem().is_some_and(&is_open) {
            continue;
        }
        if let Err(error) = fs::remove_file(&path) {
            tracing::warn!(%path, %error, "cannot remove an expired launch record");
        }
    }
}

/// A file whose age cannot be told is kept.
fn is_expired(path: &Utf8Path) -> bool {
    let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else { return false };
    modified.elapsed().is_ok_and(|age| age > KEPT_FOR)
}
