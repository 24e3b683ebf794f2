//! Finding the program that a host has started. Between `fork` and `exec`, its process is still a copy of the host.

use std::time::{Duration, Instant};

use crate::process::{AgentProcess, Invocation};
use crate::sys::RunningProcess;

/// A host may wait for the answer to `started` before it lets its child exec, so the answer waits no longer than this.
const EXEC_WITHIN: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// How the pane's program was launched. `None` while nothing but a copy of the host runs there.
pub(super) fn find(root: &RunningProcess) -> Option<Invocation> {
    if root.has_finished_exec() {
        return Invocation::of(root).filter(|command| !command.argv.is_empty());
    }
    // A copy of the host may never exec, and run the agent as its own child instead.
    let agent =
        RunningProcess::find(root.id)?.tree().filter(RunningProcess::has_finished_exec).find_map(AgentProcess::of)?;
    Some(agent.command)
}

/// Like [`find`], after a short wait for an exec that is about to happen.
pub(super) fn wait_for(root: &RunningProcess) -> Option<Invocation> {
    let deadline = Instant::now() + EXEC_WITHIN;
    loop {
        let command = find(root);
        if command.is_some() || !root.is_alive() || Instant::now() >= deadline {
            return command;
        }
        std::thread::sleep(LOOK_EVERY);
    }
}
