//! Adopting a tmux server, so that paneward tracks the agents in it, and finding out which servers and agents are
//! tracked.

use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, PaneView};

use super::layout::Layout;
use super::server::Server;
use super::{hooks, layout_files};
use crate::process::AgentProcess;
use crate::{Error, StateDir, client};

/// How long [`adopt`] waits for the watchers to report the agents that are running already.
const FIRST_REPORTS_WITHIN: Duration = Duration::from_secs(3);
const ASK_DAEMON_EVERY: Duration = Duration::from_millis(50);

pub struct Adopted {
    pub tmux_panes: usize,
    /// The agents that were running there already.
    pub agents: Vec<PaneView>,
}

pub fn adopt(state: &StateDir, server: &Server) -> Result<Adopted, Error> {
    let layout = hooks::install(state, server)?;
    let mut agent_pids = Vec::new();
    for pane_layout in &layout.pane_layouts {
        if let Some(agent) = pane_layout.agent_in_front() {
            agent_pids.push(agent.process.id.pid);
        }
    }

    let deadline = Instant::now() + FIRST_REPORTS_WITHIN;
    loop {
        let mut agents = client::status(state)?.panes;
        agents.retain(|pane| pane.agent != AgentKind::Shell && pane.pid.is_some_and(|pid| agent_pids.contains(&pid)));
        if agents.len() == agent_pids.len() || Instant::now() > deadline {
            return Ok(Adopted { tmux_panes: layout.pane_layouts.len(), agents });
        }
        std::thread::sleep(ASK_DAEMON_EVERY);
    }
}

/// The adopted servers that are running.
pub fn adopted_servers(state: &StateDir) -> Vec<Server> {
    layout_files::load_all(state).into_iter().filter(Layout::is_alive).map(|layout| layout.socket).collect()
}

/// The agents in the current tmux server or an adopted one that are not among `tracked`, each with its place in words.
pub fn unseen_agents(state: &StateDir, tracked: &[PaneView]) -> Vec<(AgentKind, String)> {
    let mut servers = adopted_servers(state);
    let current = Server::current();
    if !servers.contains(&current) {
        servers.push(current);
    }

    let mut unseen = Vec::new();
    for server in servers {
        // Checking first spares starting tmux where no server runs.
        if server.process().is_none() {
            continue;
        }
        // Reading fails only if the server has ended since.
        let Ok(layout) = Layout::read(&server) else { continue };
        for pane_layout in &layout.pane_layouts {
            for found in AgentProcess::on_terminal_of(pane_layout.pid) {
                if tracked.iter().all(|pane| pane.pid != Some(found.process.id.pid)) {
                    let place = format!("{}:{} ({})", pane_layout.session, pane_layout.window_index, pane_layout.pane);
                    unseen.push((found.agent, place));
                }
            }
        }
    }
    unseen
}
