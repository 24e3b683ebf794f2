//! The files that paneward keeps for each run of a tmux server: its saved layout, its locks, and its links to SSH
//! agents.
//!
//! Their names begin with the server's pid and start time, which tell one run from another.

use std::cmp::Reverse;
use std::fs::{self, File};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_support::files::{entries, write_atomically};
use paneward_support::text::to_json;

use super::layout::Layout;
use crate::{Error, StateDir};

/// Only this many of the latest layouts are kept.
const MAX_LAYOUTS: usize = 64;

fn path_with_suffix(state: &StateDir, layout: &Layout, suffix: &str) -> Utf8PathBuf {
    state.tmux().join(format!("{}-{}{suffix}", layout.server.pid, layout.server.start))
}

/// Locked while the saved layout is compared and replaced.
pub(super) fn saving_lock_path(state: &StateDir, layout: &Layout) -> Utf8PathBuf {
    path_with_suffix(state, layout, ".lock")
}

/// Locked by the one process that waits to save a layout which has lost a pane.
pub(super) fn shrunk_lock_path(state: &StateDir, layout: &Layout) -> Utf8PathBuf {
    path_with_suffix(state, layout, ".shrunk.lock")
}

/// Locked by the pane's watcher, for as long as that runs.
pub(super) fn watcher_lock_path(state: &StateDir, layout: &Layout, pane: &str) -> Utf8PathBuf {
    path_with_suffix(state, layout, &format!(".{pane}.lock"))
}

/// Locked while the links to SSH agents are brought up to date.
pub(super) fn ssh_lock_path(state: &StateDir, layout: &Layout) -> Utf8PathBuf {
    path_with_suffix(state, layout, ".ssh.lock")
}

/// `session` is tmux's id of the session. Its `$` is left out, since users' scripts may not quote the path.
pub(super) fn ssh_link_path(state: &StateDir, layout: &Layout, session: &str) -> Utf8PathBuf {
    path_with_suffix(state, layout, &format!(".{}.ssh", session.trim_start_matches('$')))
}

/// Opens a lock file, without locking it.
pub(super) fn open_lock(state: &StateDir, path: &Utf8Path) -> Result<File, Error> {
    fs::create_dir_all(state.tmux()).and_then(|()| File::create(path)).map_err(Error::io(format!("create {path}")))
}

pub(super) fn save(state: &StateDir, layout: &Layout) -> Result<(), Error> {
    let path = path_with_suffix(state, layout, ".json");
    write_atomically(&path, to_json(layout).as_bytes()).map_err(Error::io(format!("write {path}")))?;
    Ok(())
}

/// The saved layout of the same run of the server.
pub(super) fn load(state: &StateDir, layout: &Layout) -> Option<Layout> {
    load_file(&path_with_suffix(state, layout, ".json"))
}

/// A layout that cannot be read counts as none. A restore then says that it has no place for the agents.
fn load_file(path: &Utf8Path) -> Option<Layout> {
    if !path.is_file() {
        return None;
    }
    Layout::from_json(&fs::read(path).ok()?)
}

/// Every saved layout, the latest first. Of servers that have ended, this also removes the locks, the links, and the
/// layouts past the limit.
pub(super) fn load_all(state: &StateDir) -> Vec<Layout> {
    let mut paths: Vec<Utf8PathBuf> = entries(&state.tmux()).collect();
    // A file whose time cannot be read sorts as the oldest.
    paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|metadata| metadata.modified()).ok()));
    let mut layouts: Vec<Layout> = paths.iter().filter_map(|path| load_file(path)).collect();

    for (rank, layout) in layouts.iter().enumerate() {
        if layout.is_alive() {
            continue;
        }
        let prefix = path_with_suffix(state, layout, ".");
        for path in &paths {
            let is_spent = rank >= MAX_LAYOUTS || matches!(path.extension(), Some("lock" | "ssh"));
            if is_spent && path.as_str().starts_with(prefix.as_str()) {
                // Another process may have removed it first, and the next listing tries again.
                let _ = fs::remove_file(path);
            }
        }
    }
    layouts.truncate(MAX_LAYOUTS);
    layouts
}
