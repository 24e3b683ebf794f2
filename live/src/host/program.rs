//! Finding the program that a host has started. Between `fork` and `exec`, its process is still a copy of the host.

use std::time::{Duration, Instant};

use procfs::process::StatFlags;

use crate::linux::Running;
use crate::sighting::{Invocation, Sighted};

/// A host may wait for the answer to `started` before it lets its child exec, so the answer waits no longer than this.
const EXEC_WITHIN: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// Whether the command line and the environment in `/proc` are the process's own, and complete.
fn has_finished_exec(process: &Running) -> bool {
    let Ok(stat) = procfs::process::Process::new(process.id.pid.cast_signed()).and_then(|it| it.stat()) else {
        return false;
    };
    // The kernel clears the flag early in exec, and sets the start of the code after the arguments are in place.
    stat.flags & StatFlags::PF_FORKNOEXEC.bits() == 0 && stat.startcode != 0
}

/// How the pane's program was launched. `None` while nothing but a copy of the host runs there.
pub(super) fn find(root: &Running) -> Option<Invocation> {
    if has_finished_exec(root) {
        return Invocation::of(root).filter(|command| !command.argv.is_empty());
    }
    // A copy of the host may never exec, and run the agent as its own child instead.
    let agent = Running::find(root.id)?.tree().filter(has_finished_exec).find_map(Sighted::of)?;
    Some(agent.command)
}

/// Like [`find`], after a short wait for an exec that is about to happen.
pub(super) fn wait_for(root: &Running) -> Option<Invocation> {
    let deadline = Instant::now() + EXEC_WITHIN;
    loop {
        let command = find(root);
        if command.is_some() || !root.is_alive() || Instant::now() >= deadline {
            return command;
        }
        std::thread::sleep(LOOK_EVERY);
    }
}
