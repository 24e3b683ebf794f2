//! Showing a pane on this terminal, whether a holder or tmux has it.

use std::io::{self, IsTerminal};

use paneward_engine::{Exit, PaneName};
use paneward_replay::text::describe_exit;

use crate::attach::AttachEnd;
use crate::tmux::TmuxLocation;
use crate::{Error, StateDir, client};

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

/// Returns when the terminal is given back.
pub fn attach(state: &StateDir, name: &PaneName) -> Result<Visit, AttachError> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    if !pane.running {
        return Err(AttachError::Down { pane: name.clone(), exit: pane.exit });
    }
    if !io::stdin().is_terminal() {
        return Err(AttachError::NoTerminal);
    }
    match TmuxLocation::of(state, &pane.holder) {
        Some(location) => Ok(Visit::Tmux { succeeded: location.visit()? }),
        None => Ok(Visit::Holder(crate::attach::attach(state, name, &pane.holder)?)),
    }
}
