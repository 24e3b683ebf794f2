//! Finding the agents among a pane's processes.

use std::path::PathBuf;

use paneward_engine::agents::{Launch, recognize_process};
use paneward_engine::{AgentKind, Occupancy};

use super::invocation::{Invocation, words};
use crate::sys::RunningProcess;

/// A running agent.
pub(crate) struct AgentProcess {
    pub process: RunningProcess,
    pub agent: AgentKind,
    pub launch: Launch,
    pub command: Invocation,
}

impl AgentProcess {
    /// `None` if the process is no agent, or cannot be read.
    pub(crate) fn of(process: RunningProcess) -> Option<Self> {
        let (agent, launch) = recognize_process(&words(&process.argv()))?;
        let command = Invocation::of(&process)?;
        Some(Self { process, agent, launch, command })
    }

    /// The agents at or below `root` that are in the terminal's foreground group and write to the terminal, outermost
    /// first. An agent that runs as another's tool is left out, since its output goes to a pipe.
    pub(crate) fn in_front(root: u32, foreground: i32, terminal: Option<PathBuf>) -> impl Iterator<Item = Self> {
        let tree = RunningProcess::new(root).into_iter().flat_map(RunningProcess::tree);
        tree.filter(move |process| process.group == foreground && process.stdout() == terminal).filter_map(Self::of)
    }

    /// The agents at or below `root` that read its terminal, whether they are in front, suspended or piped. An agent
    /// that another has started is left out.
    pub(crate) fn on_terminal_of(root: u32) -> Vec<Self> {
        let Some(root_process) = RunningProcess::new(root) else { return Vec::new() };
        let terminal = root_process.stdin();
        let mut agents: Vec<Self> = Vec::new();
        for process in root_process.tree() {
            if process.stdin() == terminal
                && let Some(agent) = Self::of(process)
                && !agent.descends_from_any(&agents, root)
            {
                agents.push(agent);
            }
        }
        agents
    }

    pub(crate) fn occupancy(&self) -> Occupancy {
        self.command.occupancy(self.agent, &self.launch, self.process.id)
    }

    fn descends_from_any(&self, others: &[Self], root: u32) -> bool {
        let mut ancestors = self.process.ancestors_up_to(root);
        ancestors.any(|ancestor| others.iter().any(|other| other.process.id == ancestor.id))
    }
}
