//! Waiting for an agent that has been started, and that its pane's host has yet to report.

use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, Millis, PaneName, PaneView};

use super::timeout::Timeout;
use crate::process::may_be_renamed_agent;
use crate::protocol::Status;
use crate::subscription::PaneSubscription;
use crate::sys::{RunningProcess, boot_time, is_raw_terminal};
use crate::{Error, StateDir, tmux};

/// An agent that a shell or a wrapper is starting has been reported after this long.
const REPORTED_WITHIN: Duration = Duration::from_secs(5);
/// An agent under another name is reported only once it has loaded, which may take this long.
const LOADED_WITHIN: Millis = 30_000;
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
        let is_overdue = Instant::now() >= deadline && !status.panes.iter().any(may_be_loading_agent);
        if !may_yet_come || is_overdue || timeout.has_passed() {
            return Ok(status);
        }
        subscription.wait(ASK_EVERY)?;
    }
}

/// Whether the pane has a new process that takes single keys, as an agent's interface does.
fn may_be_loading_agent(pane: &PaneView) -> bool {
    let Some(root) = pane.pid.and_then(RunningProcess::new) else { return false };
    root.tree().any(|process| {
        boot_time() - process.started_at() < LOADED_WITHIN
            && may_be_renamed_agent(&process)
            && process.stdin().is_some_and(|input| is_raw_terminal(&input))
    })
}

/// Whether an agent in an adopted pane could be given this name, as in `claude-1`.
fn is_made_up_name(name: &PaneName) -> bool {
    let Some((agent, number)) = name.as_str().rsplit_once('-') else { return false };
    number.parse::<u64>().is_ok() && AgentKind::ALL.iter().any(|kind| kind.name() == agent)
}
