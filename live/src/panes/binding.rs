//! Setting a pane's session by hand.

use paneward_engine::{AgentKind, Command, Decision, PaneName, Refusal};

use crate::{Error, StateDir, client, stores};

/// `id` is any unique start of a session's id in the home of the pane's agent. Returns what the engine has decided.
pub fn bind(state: &StateDir, name: &PaneName, id: &str) -> Result<Vec<Decision>, Error> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    let home = match &pane.home {
        Some(home) if pane.agent != AgentKind::Shell => home.clone(),
        _ => return Err(Refusal::NoAgent(name.clone()).into()),
    };
    let session = stores::find(&[(pane.agent, home)], id)?.session;
    let decided = client::decide(state, Command::Bind { pane: name.clone(), session })?;
    Ok(decided.decisions)
}
