//! When a server's layout is saved.
//!
//! At a shutdown panes die long before their server. So a pane that is gone stays in the saved layout until the user
//! has gone on working there, or the server has outlived it for longer than a shutdown takes.

use paneward_engine::REMEMBERED_FOR;
use paneward_support::text::to_json;

use super::activity::{ASK_EVERY, has_user_gone_on};
use super::layout::Layout;
use super::layout_files;
use super::server::Server;
use crate::sys::boot_time;
use crate::{Error, StateDir};

/// Saves the present layout, unless that would forget a pane. Returns whether it is saved.
pub(super) fn save_unless_shrunk(state: &StateDir, server: &Server) -> Result<bool, Error> {
    save_unless_shrunk_since(state, server, None)
}

/// Saves the present layout. If it has lost a pane, this first waits until that is known not to be a shutdown's doing.
pub(super) fn save_eventually(state: &StateDir, server: &Server) -> Result<(), Error> {
    if save_unless_shrunk(state, server)? {
        return Ok(());
    }
    let mut seen = Layout::read(server)?;
    let lock = layout_files::open_lock(state, &layout_files::shrunk_lock_path(state, &seen))?;
    if lock.try_lock().is_err() {
        // Another process waits, and will see this change too.
        return Ok(());
    }

    let mut pane_lost_at = boot_time();
    loop {
        std::thread::sleep(ASK_EVERY);
        let latest = Layout::read(server)?;
        if latest.server != seen.server {
            return Ok(());
        }
        if seen.has_pane_missing_from(&latest) {
            pane_lost_at = boot_time();
        }
        seen = latest;

        let is_lost_for_good = boot_time() - pane_lost_at >= REMEMBERED_FOR || has_user_gone_on(&seen, pane_lost_at);
        if !is_lost_for_good {
            continue;
        }
        // A layout without panes is not worth saving over one that has some.
        if seen.pane_layouts.is_empty() || save_unless_shrunk_since(state, server, Some(&seen))? {
            return Ok(());
        }
    }
}

/// The layout has shrunk if it lacks a pane of `accepted`, or else of the saved layout.
fn save_unless_shrunk_since(state: &StateDir, server: &Server, accepted: Option<&Layout>) -> Result<bool, Error> {
    let lock_path = layout_files::saving_lock_path(state, &Layout::without_panes(server)?);
    let lock = layout_files::open_lock(state, &lock_path)?;
    lock.lock().map_err(Error::io("lock the saved layout"))?;

    let mut latest = Layout::read(server)?;
    let Some(saved) = layout_files::load(state, &latest) else {
        layout_files::save(state, &latest)?;
        return Ok(true);
    };

    let earlier = accepted.unwrap_or(&saved);
    let has_lost_pane = earlier.has_pane_missing_from(&latest);
    // Nobody makes a pane during a shutdown.
    let has_new_pane = latest.has_pane_missing_from(earlier);
    if has_lost_pane && !has_new_pane {
        return Ok(false);
    }

    // A pane whose process has just died shows no directory.
    for pane_layout in &mut latest.pane_layouts {
        if pane_layout.cwd.is_none()
            && let Some(saved_pane) = saved.pane_layout(&pane_layout.pane)
        {
            pane_layout.cwd = saved_pane.cwd.clone();
        }
    }
    // Comparing the JSON leaves out what is not stored.
    if to_json(&saved) != to_json(&latest) {
        layout_files::save(state, &latest)?;
    }
    Ok(true)
}
