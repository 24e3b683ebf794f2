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
        let command = Invocation::of(root)?;
        // A process that has exited shows no command line.
        return if command.argv.is_empty() { None } else { Some(command) };
    }
    // A copy of the host may never exec, and run the agent as its own child instead.
    for process in RunningProcess::find(root.id)?.tree() {
        if process.has_finished_exec()
            && let Some(agent) = AgentProcess::of(process)
        {
            return Some(agent.command);
        }
    }
    None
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
