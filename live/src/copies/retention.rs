//! Removing the copies of conversations that no pane holds, once they are too old or take too much space.

use std::collections::BTreeSet;
use std::time::Duration;

use paneward_engine::SessionId;
use paneward_support::files::entries;

use super::folder::Folder;
use super::unpacking::UNPACKED_PREFIX;
use crate::config::Copies;
use crate::{StateDir, saved_screen};

/// `open` has the sessions that panes hold, or have held since the last call. Their copies always stay.
pub(crate) fn prune(state: &StateDir, settings: &Copies, open: &BTreeSet<SessionId>) {
    if let Err(error) = saved_screen::remove_orphans(state) {
        tracing::warn!(%error, "cannot remove the screen of a closed pane");
    }
    let mut closed = Vec::new();
    let mut total_bytes = 0;
    for folder in Folder::all(state) {
        let bytes = folder.bytes();
        total_bytes += bytes;
        remove_leftovers(&folder);
        if !open.contains(&folder.session) {
            closed.push((folder.last_used(), bytes, folder));
        }
    }

    closed.sort_by_key(|(last_used, ..)| *last_used);
    for (last_used, bytes, folder) in closed {
        let is_too_old =
            settings.kept_for().is_some_and(|kept_for| last_used.elapsed().is_ok_and(|age| age > kept_for));
        if !is_too_old && total_bytes <= settings.max_bytes() {
            break;
        }
        match folder.remove_all() {
            Ok(()) => total_bytes -= bytes,
            Err(error) => tracing::warn!(%error, "cannot remove an old copy"),
        }
    }
}

/// Starts the time anew for which these sessions' copies are kept.
pub(crate) fn note_use(state: &StateDir, sessions: &BTreeSet<SessionId>) {
    for folder in Folder::all(state).iter().filter(|folder| sessions.contains(&folder.session)) {
        if let Err(error) = folder.note_use() {
            tracing::warn!(session = %folder.session, %error, "cannot note that a copy is in use");
        }
    }
}

/// Removes the temporary homes of a paneward that was killed. No use of one lasts as long as this waits.
fn remove_leftovers(folder: &Folder) {
    const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
    for path in
        entries(&folder.path).filter(|path| path.file_name().is_some_and(|name| name.starts_with(UNPACKED_PREFIX)))
    {
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
            && let Err(error) = std::fs::remove_dir_all(&path)
        {
            tracing::warn!(%path, %error, "cannot remove an unpacked copy");
        }
    }
}
