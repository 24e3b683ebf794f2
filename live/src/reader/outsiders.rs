//! Counting the agents that run beside a pane and in no pane, any of which a birth may belong to.

use std::collections::{BTreeMap, BTreeSet};

use paneward_engine::{AgentKind, PaneName, Process, SessionFolder, agents};

use crate::process::AgentProcess;
use crate::sys::RunningProcess;

pub(super) struct PaneAgent {
    pub agent: AgentKind,
    pub process: Process,
    pub needs_outsiders: bool,
}

/// `None` if no pane needs to know.
pub(super) fn count(place: &SessionFolder, pane_agents: &BTreeMap<PaneName, PaneAgent>) -> Option<u32> {
    let peers = || pane_agents.values().filter(|pane_agent| pane_agent.agent == place.agent);
    let directories: BTreeSet<_> =
        peers().filter(|it| it.needs_outsiders).filter_map(|it| RunningProcess::find(it.process)?.cwd()).collect();
    peers().find(|pane_agent| pane_agent.needs_outsiders)?;
    let inside: BTreeSet<_> = peers()
        .filter_map(|it| RunningProcess::find(it.process))
        .flat_map(RunningProcess::tree)
        .map(|it| it.id.pid)
        .collect();
    let outside =
        RunningProcess::all().filter(|process| !inside.contains(&process.id.pid)).filter_map(AgentProcess::of);
    let is_rival = |it: &AgentProcess| {
        let own_place = agents::session_folder(it.agent, &it.command.home(it.agent), &it.command.cwd.clone().into());
        own_place.as_ref() == Some(place) && directories.contains(&it.command.cwd)
    };
    Some(outside.filter(is_rival).count() as u32)
}
