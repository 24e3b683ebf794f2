//! Saving a server's layout as it changes.
//!
//! At a shutdown panes die long before their server. So a pane that is gone stays in the saved layout until the user
//! has gone on working there, or the server has outlived it for longer than a shutdown takes.

use paneward_engine::REMEMBERED_FOR;
use paneward_support::text::to_json;

use super::Server;
use super::activity::{ASK_EVERY, has_user_gone_on};
use super::layout::Layout;
use crate::sys::boot_time;
use crate::{Error, StateDir};

/// Saves the present layout, unless that would forget a pane. Says whether it is saved.
pub(super) fn remember(state: &StateDir, server: &Server) -> Result<bool, Error> {
    save_unless_shrunk(state, server, None)
}

/// As [`remember`], and then waits for as long as a pane that is gone must be remembered.
pub(super) fn remember_patiently(state: &StateDir, server: &Server) -> Result<(), Error> {
    if remember(state, server)? {
        return Ok(());
    }
    let mut seen = Layout::read(server)?;
    let waiting = seen.lock_file(state, ".shrunk")?;
    if waiting.try_lock().is_err() {
        // Another process waits, and will see this change too.
        return Ok(());
    }
    let mut lost_at = boot_time();
    loop {
        std::thread::sleep(ASK_EVERY);
        let latest = Layout::read(server)?;
        if latest.server != seen.server {
            return Ok(());
        }
        if seen.has_pane_missing_from(&latest) {
            lost_at = boot_time();
        }
        seen = latest;
        let is_for_good = boot_time() - lost_at >= REMEMBERED_FOR || has_user_gone_on(&seen, lost_at);
        if is_for_good && (seen.pane_layouts.is_empty() || save_unless_shrunk(state, server, Some(&seen))?) {
            return Ok(());
        }
    }
}

/// The layout has shrunk if it lacks a pane of `trusted`, or else of the saved one.
fn save_unless_shrunk(state: &StateDir, server: &Server, trusted: Option<&Layout>) -> Result<bool, Error> {
    let lock = Layout::empty(server)?.lock_file(state, "")?;
    lock.lock().map_err(Error::io("lock the saved layout"))?;
    let mut latest = Layout::read(server)?;
    let Some(saved) = latest.saved(state) else { return latest.save(state).map(|()| true) };

    let earlier = trusted.unwrap_or(&saved);
    // Nobody makes a pane during a shutdown.
    if earlier.has_pane_missing_from(&latest) && !latest.has_pane_missing_from(earlier) {
        return Ok(false);
    }
    for pane_layout in latest.pane_layouts.iter_mut().filter(|pane_layout| pane_layout.cwd.is_none()) {
        pane_layout.cwd = saved.pane_layout(&pane_layout.pane).and_then(|saved| saved.cwd.clone());
    }
    if to_json(&saved) != to_json(&latest) {
        latest.save(state)?;
    }
    Ok(true)
}
