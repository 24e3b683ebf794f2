//! `paneward next`.

use std::io::{self, IsTerminal};

use paneward_live::{StateDir, client, tmux};

use super::panes;
use crate::cli::Sharing;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::urgency::{Urgency, has_unread_turn_in_background};

pub fn run(state: &StateDir) -> Result<Exit> {
    let status = client::status(state)?;
    let waiting = status.panes.iter().filter(|pane| Urgency::of(pane).awaits_user());
    let longest_waiting = waiting.min_by_key(|pane| pane.state_changes.last().map(|(since, _state)| *since));
    let Some(pane) = longest_waiting.or_else(|| status.panes.iter().find(|pane| has_unread_turn_in_background(pane)))
    else {
        // tmux would cover the user's pane with any output or failure of the key's command.
        output::note("No pane needs you.");
        return Ok(Exit::Ok);
    };
    if tmux::switch_to(state, pane)? {
        return Ok(Exit::Ok);
    }
    // The command of a tmux key has no terminal to attach.
    if !io::stdin().is_terminal() && tmux::attach_in_new_window(state, &pane.name)? {
        return Ok(Exit::Ok);
    }
    panes::attach(state, &pane.name, Sharing::default())
}
