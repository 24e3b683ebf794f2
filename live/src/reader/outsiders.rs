//! Counting outsiders: agents that run in a pane's directory and in no pane. A new session may be any of theirs.

use std::collections::{BTreeMap, BTreeSet};

use paneward_engine::{AgentKind, PaneName, Process, SessionFolder, agents};

use crate::process::AgentProcess;
use crate::sys::RunningProcess;

pub(super) struct PaneAgent {
    pub agent: AgentKind,
    pub process: Process,
    pub needs_outsiders: bool,
}

/// How many outsiders keep their sessions in this folder. `None` if no pane needs to know.
pub(super) fn count(folder: &SessionFolder, pane_agents: &BTreeMap<PaneName, PaneAgent>) -> Option<u32> {
    let same_kind: Vec<&PaneAgent> = pane_agents.values().filter(|pane| pane.agent == folder.agent).collect();
    if !same_kind.iter().any(|pane| pane.needs_outsiders) {
        return None;
    }

    let mut directories = BTreeSet::new();
    let mut pids_in_panes = BTreeSet::new();
    for pane in same_kind {
        let Some(root) = RunningProcess::find(pane.process) else { continue };
        if pane.needs_outsiders {
            directories.extend(root.cwd());
        }
        pids_in_panes.extend(root.tree().map(|process| process.id.pid));
    }

    let mut outsiders = 0;
    for process in RunningProcess::all() {
        if !pids_in_panes.contains(&process.id.pid)
            && let Some(agent) = AgentProcess::of(process)
            && directories.contains(&agent.command.cwd)
            && folder_of(&agent).as_ref() == Some(folder)
        {
            outsiders += 1;
        }
    }
    Some(outsiders)
}

fn folder_of(running: &AgentProcess) -> Option<SessionFolder> {
    let home = running.command.home(running.agent);
    agents::session_folder(running.agent, &home, &running.command.cwd.clone().into())
}
