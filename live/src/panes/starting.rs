//! Starting a program in a new pane.

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};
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
pub fn start(
    state: &StateDir,
    name: Option<PaneName>,
    directory: Option<&Utf8Path>,
    mut spec: Spec,
) -> Result<Started, Error> {
    // A bad setting must stop this before the program starts, and not at the attach.
    detach_key()?;
    if spec.command.is_empty() {
        spec.command.push(user_shell());
    }
    let (pane, holder) = match directory {
        Some(directory) => holder::start_in(state, name, &spec, &resolve(directory)?)?,
        None => holder::start(state, name, &spec)?,
    };
    Ok(Started { pane, holder })
}

fn resolve(directory: &Utf8Path) -> Result<Utf8PathBuf, Error> {
    match directory.canonicalize_utf8() {
        Ok(path) if path.is_dir() => Ok(path),
        _ => Err(Error::usage(format!("{directory} is not a directory"), "give --cwd one that exists")),
    }
}

fn user_shell() -> OsString {
    match std::env::var_os("SHELL") {
        Some(shell) if !shell.is_empty() => shell,
        _ => "/bin/sh".into(),
    }
}
