//! Telling a command that an agent runs for the user from the agent's helpers.

use paneward_engine::agents::variables::is_marker;

use crate::sys::RunningProcess;

/// A command gets a session of its own, and a variable by which agents mark their tools.
pub(crate) fn is_command_of(child: &RunningProcess, agent: &RunningProcess) -> bool {
    if child.session == agent.session {
        return false;
    }
    let inherited = agent.environment().unwrap_or_default();
    child.environment().unwrap_or_default().iter().any(|(name, value)| {
        is_marker(&name.to_string_lossy(), &value.to_string_lossy()) && inherited.get(name) != Some(value)
    })
}
