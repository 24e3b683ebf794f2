//! Giving a pane another name.

use paneward_engine::{Command, PaneName};

use crate::{Error, StateDir, client, tmux};

pub fn rename(state: &StateDir, from: &PaneName, to: &PaneName) -> Result<(), Error> {
    let status = client::status(state)?;
    let pane = status.pane(from)?;
    if from == to {
        return Ok(());
    }
    // The host protocol has no message for a new name.
    if state.holder(&pane.holder).has_connected_host() {
        return Err(Error::failed(format!("pane {from} belongs to another program"), "rename it there"));
    }
    client::decide(state, Command::Rename { pane: from.clone(), to: to.clone() })?;
    tmux::show_name(state, pane, to);
    Ok(())
}
