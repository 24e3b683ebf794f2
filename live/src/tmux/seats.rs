//! A *seat* is the tmux pane in which a pane with a holder is attached. A restore attaches the pane there again.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use paneward_engine::{Command, HolderId};
use paneward_support::files::write_atomically;
use paneward_support::text::to_json;

use super::layout::Layout;
use super::layout_files;
use super::location::TmuxLocation;
use super::server::Server;
use crate::sys::RunningProcess;
use crate::{StateDir, client};

/// Makes this process's terminal the pane's seat, if it is a tmux pane and the pane is in no other.
pub(crate) fn take(state: &StateDir, holder: &HolderId) {
    let (Some(server), Ok(id)) = (Server::own(), std::env::var("TMUX_PANE")) else { return };
    if TmuxLocation::seat_of(state, holder).is_some_and(|seat| seat.is_occupied()) || !is_own_terminal(&server, &id) {
        return;
    }
    let Ok(layout) = Layout::read(&server) else { return };
    let Some(pane_layout) = layout.pane_layout(&id) else { return };
    let mut seat = TmuxLocation::new(&layout, pane_layout);
    seat.client = RunningProcess::new(std::process::id()).map(|process| process.id);
    save(state, holder, &seat);

    // Only the hooks of an adopted server tell when the pane goes out of view again.
    if layout_files::load(state, &layout).is_some() {
        tell_focus(state, holder, pane_layout.is_in_view);
    }
}

/// tmux's variables are inherited by terminals that are not its own, such as that of a holder.
fn is_own_terminal(server: &Server, pane: &str) -> bool {
    let Ok(terminal) = server.run(&["display-message", "-p", "-t", pane, "#{pane_tty}"]) else { return false };
    match (fs::metadata(terminal), rustix::fs::fstat(io::stdin())) {
        (Ok(theirs), Ok(own)) => theirs.rdev() == own.st_rdev,
        _ => false,
    }
}

/// Gives up the seats that this process has taken. A pane that was woken meanwhile has another holder, so all are looked at.
pub(crate) fn leave(state: &StateDir) {
    if Server::own().is_none() {
        return;
    }
    let own = RunningProcess::new(std::process::id()).map(|process| process.id);
    for holder in state.holder_ids() {
        if TmuxLocation::seat_of(state, &holder).is_some_and(|seat| seat.client == own)
            && let Err(error) = fs::remove_file(state.holder(&holder).tmux_seat())
        {
            tracing::debug!(%error, "cannot give up a seat in tmux");
        }
    }
}

/// Passes a pane's seat on to its next holder.
pub(crate) fn inherit(state: &StateDir, earlier: &TmuxLocation, holder: &HolderId) {
    if TmuxLocation::seat_of(state, holder).is_none() {
        save(state, holder, earlier);
    }
}

/// Without its seat, a pane is restored detached.
fn save(state: &StateDir, holder: &HolderId, seat: &TmuxLocation) {
    if let Err(error) = write_atomically(&state.holder(holder).tmux_seat(), to_json(seat).as_bytes()) {
        tracing::debug!(%error, "cannot record a seat in tmux");
    }
}

/// Tells the daemon whether tmux shows the holder's seat.
pub(super) fn tell_focus(state: &StateDir, holder: &HolderId, is_focused: bool) {
    if let Some(pane) = state.holder(holder).pane_name() {
        client::hint(state, Command::SetFocus { pane, is_focused });
    }
}
