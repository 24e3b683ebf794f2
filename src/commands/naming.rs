//! What the user means by a short name, by no name, or by a pane's name in the place of a conversation.

use std::io::{self, IsTerminal, Write};

use paneward_engine::{PaneName, PaneState, PaneView};
use paneward_live::{StateDir, client, panes};
use paneward_support::text::quote;

use crate::error::{Error, Result};
use crate::output::{self, Cell, Table};
use crate::urgency::Urgency;

/// The id of the conversation in the pane that is called `target`. Any other `target` is returned as it is.
pub fn conversation(target: &str) -> Result<String> {
    // Where there can be no state directory, there are no panes.
    let Ok(state) = StateDir::from_environment() else { return Ok(target.into()) };
    Ok(panes::session_named(&state, target)?.map_or(target.into(), |session| session.to_string()))
}

/// The open pane that is called `typed`. On a terminal, a unique start of its name will do.
pub fn pane(state: &StateDir, typed: &str) -> Result<PaneName> {
    // What a script's name means must not change with the panes that happen to be open.
    if !io::stdout().is_terminal() {
        return Ok(typed.into());
    }
    Ok(complete(&client::status(state)?.panes, typed)?.unwrap_or(typed.into()))
}

/// `None` if no name starts with `typed`.
fn complete(panes: &[PaneView], typed: &str) -> Result<Option<PaneName>> {
    let names = panes.iter().map(|pane| pane.name.as_str());
    let matches: Vec<&str> = names.filter(|name| !typed.is_empty() && name.starts_with(typed)).collect();
    match matches[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.into())),
        _ if matches.contains(&typed) => Ok(Some(typed.into())),
        _ => {
            let names: Vec<String> = matches.into_iter().map(quote).collect();
            Err(Error::usage(
                format!("several panes' names start with {typed:?}"),
                format!("choose from {}", names.join(", ")),
            ))
        }
    }
}

/// Without a name, this is the only pane that can be attached, or else the one that the user picks.
pub fn pane_to_attach(state: &StateDir, typed: Option<&str>) -> Result<PaneName> {
    if let Some(typed) = typed {
        return pane(state, typed);
    }
    let mut panes = client::status(state)?.panes;
    let hint = if panes.is_empty() { "start one with `paneward run -- claude`" } else { "run `paneward restore`" };
    panes.retain(|pane| pane.state != PaneState::Down);
    match &panes[..] {
        [] => Err(Error::failed("no pane is running", hint)),
        [only] => Ok(only.name.clone()),
        _ if io::stdin().is_terminal() && io::stdout().is_terminal() => offer_choice(panes),
        _ => Err(Error::usage("several panes are running", "name one; `paneward status` lists them")),
    }
}

fn offer_choice(mut panes: Vec<PaneView>) -> Result<PaneName> {
    panes.sort_by_key(Urgency::of);
    let mut table = Table::new(["", "NAME", "AGENT", "STATE", "DIRECTORY"]);
    for (index, pane) in panes.iter().enumerate() {
        table.push([
            Cell::plain(index + 1),
            Cell::plain(&pane.name),
            Cell::plain(pane.agent),
            Cell::plain(Urgency::of(pane).word()),
            Cell::plain(output::directory(&pane.cwd)),
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    write!(out, "Attach to which? ")?;
    out.flush()?;

    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(paneward_live::Error::io("read your choice"))?;
    let answer = answer.trim();
    let numbered = answer.parse::<usize>().ok().and_then(|number| panes.get(number.checked_sub(1)?));
    match numbered {
        Some(pane) => Ok(pane.name.clone()),
        None => complete(&panes, answer)?
            .ok_or_else(|| Error::usage("no pane was chosen", "give its number, or the start of its name")),
    }
}
