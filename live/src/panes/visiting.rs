//! What goes with an attachment: the pane's seat in tmux, and the mark that the user has seen it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use paneward_engine::{HolderId, PaneName};
use signal_hook::consts::{SIGHUP, SIGTERM};

use crate::attach::{AttachEnd, AttachMode, Wake, attach};
use crate::tmux::seats;
use crate::{Error, StateDir, client};

/// Shows the holder's pane on this terminal, and returns when the terminal is given back.
pub fn visit(
    state: &StateDir,
    name: &PaneName,
    holder: &HolderId,
    mode: AttachMode,
    wake: Wake,
) -> Result<AttachEnd, Error> {
    if mode == AttachMode::ReadOnly {
        return attach(state, name, holder, mode, wake);
    }
    seats::take(state, holder);
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGTERM] {
        signal_hook::flag::register(signal, is_signalled.clone()).map_err(Error::io("catch signals"))?;
    }
    let end = attach(state, name, holder, mode, wake);

    // A shutdown ends an attachment too, and must leave the seat for the restore.
    let is_user_there = !is_signalled.load(Ordering::Relaxed) && rustix::termios::tcgetattr(io::stdin()).is_ok();
    let has_gone_down = matches!(end, Ok(AttachEnd::Exited(_) | AttachEnd::HolderLost));
    if is_user_there && !has_gone_down {
        seats::leave(state);
    }
    if is_user_there
        && matches!(end, Ok(AttachEnd::Detached))
        && let Some(pane) = state.holder(holder).pane_name()
    {
        client::mark_read(state, &pane);
    }
    end
}
