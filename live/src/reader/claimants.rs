//! Finding the process that speaks for a pane's agent.

use camino::Utf8Path;
use paneward_engine::Process;
use paneward_engine::agents::read_registry;
use paneward_support::files::{entries, read_small};

use crate::sys::RunningProcess;

/// The first process, of `root` and those below it, that says which session it is in.
pub(super) fn find_claimant(root: RunningProcess, has_claim: impl Fn(&RunningProcess) -> bool) -> Option<Process> {
    // A launcher's child shares its terminal. A shared server, or an agent that runs as a tool, does not.
    let terminal = root.stdout();
    let claimant = root.tree().find(|process| process.stdout() == terminal && has_claim(process))?;
    Some(claimant.id)
}

/// The agent that `launcher` has started in a new worktree, and in a tmux session of its own.
///
/// That agent descends from the tmux server. The launcher's child is a tmux client, which runs in the worktree too.
pub(super) fn find_claimant_behind_tmux(launcher: Process, registry: &Utf8Path) -> Option<Process> {
    let root = RunningProcess::find(launcher)?;
    let launch_directory = root.cwd()?;
    let is_client = |process: &RunningProcess| {
        process.program_file().is_some_and(|program| program.ends_with("tmux"))
            && process.parent().is_some_and(|parent| parent.id == launcher)
    };
    let worktree = root.tree().find(is_client)?.cwd().filter(|directory| *directory != launch_directory)?;

    let claims = entries(registry).filter_map(|entry| read_registry(&read_small(&entry)?));
    let in_worktree = claims.filter(|claim| claim.cwd.as_ref().is_some_and(|cwd| cwd.path() == worktree));
    let started_since = in_worktree.map(|claim| claim.process).filter(|process| process.start >= launcher.start);
    started_since.filter(|&process| RunningProcess::find(process).is_some()).min_by_key(|process| process.start)
}
