//! Waiting for an agent that has been started, and that its pane's host has yet to report.

use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, PaneName};

use super::timeout::Timeout;
use crate::protocol::Status;
use crate::subscription::PaneSubscription;
use crate::{Error, StateDir, tmux};

/// An agent that a shell or a wrapper is starting has been reported after this long.
const REPORTED_WITHIN: Duration = Duration::from_secs(5);
const ASK_EVERY: Duration = Duration::from_millis(50);

/// The status of the pane, once it has an agent or there is no more reason to expect one.
pub(super) fn await_agent(
    state: &StateDir,
    subscription: &mut PaneSubscription,
    name: &PaneName,
    timeout: &Timeout,
) -> Result<Status, Error> {
    let deadline = Instant::now() + REPORTED_WITHIN;
    loop {
        let status = subscription.peek(std::slice::from_ref(name))?;
        let may_yet_come = match status.panes.first() {
            Some(pane) => pane.running && pane.agent == AgentKind::Shell,
            None => is_made_up_name(name) && !tmux::adopted_servers(state).is_empty(),
        };
        if !may_yet_come || Instant::now() >= deadline || timeout.has_passed() {
            return Ok(status);
        }
        subscription.wait(ASK_EVERY)?;
    }
}

/// Whether an agent in an adopted pane could be given this name, as in `claude-1`.
fn is_made_up_name(name: &PaneName) -> bool {
    let Some((agent, number)) = name.as_str().rsplit_once('-') else { return false };
    number.parse::<u64>().is_ok() && AgentKind::ALL.iter().any(|kind| kind.name() == agent)
}
