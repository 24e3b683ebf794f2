//! Showing a pane on this terminal, whether a holder or tmux has it.

use std::io::{self, IsTerminal};

use paneward_engine::{Exit, PaneName, PaneState};
use paneward_replay::text::describe_exit;
use rustix::termios::{QueueSelector, tcflush};

use crate::attach::{AttachEnd, Wake};
use crate::tmux::TmuxLocation;
use crate::{Error, StateDir, client, sys};

#[derive(Debug, thiserror::Error)]
pub enum AttachError {
    #[error("pane {pane} is down: it {}", describe_exit(*.exit))]
    Down { pane: PaneName, exit: Option<Exit> },
    #[error("attach needs a terminal")]
    NoTerminal,
    #[error(transparent)]
    Other(#[from] Error),
}

/// How a pane was shown, and how that ended.
pub enum Visit {
    Holder(AttachEnd),
    Tmux { succeeded: bool },
}

/// Returns when the terminal is given back. `on_waking` is called before a wait with nothing to show.
pub fn attach(state: &StateDir, name: &PaneName, wake: Wake, on_waking: &dyn Fn()) -> Result<Visit, AttachError> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    if pane.state == PaneState::Down {
        return Err(AttachError::Down { pane: name.clone(), exit: pane.exit });
    }
    if !io::stdin().is_terminal() {
        return Err(AttachError::NoTerminal);
    }
    // A parked holder shows the last screen, and has this client wake the pane. After a reboot there is none.
    if pane.is_parked && sys::connect(&state.holder(&pane.holder).socket()).is_err() {
        on_waking();
        let holder = wake(state, name);
        // What was typed meanwhile is for neither the agent nor the shell. A terminal that is gone has no such keys.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        return Ok(Visit::Holder(crate::attach::attach(state, name, &holder?, wake)?));
    }
    match TmuxLocation::of(state, &pane.holder) {
        Some(location) => Ok(Visit::Tmux { succeeded: location.visit()? }),
        None => Ok(Visit::Holder(crate::attach::attach(state, name, &pane.holder, wake)?)),
    }
}
