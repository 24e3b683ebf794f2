//! Starting a program in a new pane.

use std::ffi::OsString;

use paneward_engine::{HolderId, PaneName};

use crate::attach::detach_key;
use crate::holder::{self, Spec};
use crate::{Error, StateDir};

/// A pane whose program runs, and that the daemon knows.
pub struct Started {
    pub pane: PaneName,
    pub holder: HolderId,
}

/// An empty command in `spec` stands for the user's shell. A pane without a `name` is named after its agent.
pub fn start(state: &StateDir, name: Option<PaneName>, mut spec: Spec) -> Result<Started, Error> {
    // A bad setting must stop this before the program starts, and not at the attach.
    detach_key()?;
    if spec.command.is_empty() {
        spec.command.push(user_shell());
    }
    let (pane, holder) = holder::start(state, name, &spec)?;
    Ok(Started { pane, holder })
}

fn user_shell() -> OsString {
    match std::env::var_os("SHELL") {
        Some(shell) if !shell.is_empty() => shell,
        _ => "/bin/sh".into(),
    }
}
