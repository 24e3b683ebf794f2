//! Finding the process that speaks for a pane's agent.

use paneward_engine::Process;

use crate::sys::RunningProcess;

/// The first process, of `root` and those below it, that says which session it is in.
pub(super) fn find_claimant(root: RunningProcess, has_claim: impl Fn(&RunningProcess) -> bool) -> Option<Process> {
    // A launcher's child shares its terminal. A shared server, or an agent that runs as a tool, does not.
    let terminal = root.stdout();
    let claimant = root.tree().find(|process| process.stdout() == terminal && has_claim(process))?;
    Some(claimant.id)
}
