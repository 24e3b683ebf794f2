//! Telling the user's processes in a pane from the agent and its helpers.
//!
//! A helper, such as an MCP or language server, is started again when the agent is resumed. The agent talks to it over
//! its standard input and output. A command that the agent runs for the user gets a session of its own instead, and no
//! input. Whatever is neither counts as the user's.

use paneward_engine::agents::variables::is_marker;
use paneward_engine::agents::{self, Agent, recognize_process};
use paneward_engine::{AgentKind, Process, SessionId};

use crate::process::{is_command_of, words};
use crate::sys::RunningProcess;

/// The agent of a pane that is to be parked.
pub(super) struct PaneAgent<'a> {
    /// The pane's own program.
    pub root: u32,
    pub kind: AgentKind,
    pub process: &'a RunningProcess,
    pub session: Option<&'a SessionId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A shell or a wrapper between the pane's program and the agent.
    Launcher,
    /// The agent, or the program that its launcher script has started.
    Agent,
    /// A helper of the agent's, a server that it shares with other panes, or anything below those.
    Helper,
    Users,
}

pub(super) struct Census {
    /// The agent's own processes.
    pub agent: Vec<RunningProcess>,
    /// Every process of the pane.
    pub all: Vec<Process>,
    /// The first that is the user's.
    pub users: Option<Process>,
}

impl PaneAgent<'_> {
    pub(super) fn census(&self) -> Census {
        let launchers: Vec<Process> = self.process.ancestors_up_to(self.root).map(|process| process.id).collect();
        let mut roles: Vec<(RunningProcess, Role)> = Vec::new();
        // Parents come before their children.
        for process in RunningProcess::new(self.root).into_iter().flat_map(RunningProcess::tree) {
            let parent = process.parent().and_then(|parent| roles.iter().find(|(known, _)| known.id == parent.id));
            let role = match parent {
                _ if process.id == self.process.id => Role::Agent,
                _ if launchers.contains(&process.id) => Role::Launcher,
                Some((parent, Role::Agent)) => self.role_of_child(&process, parent),
                Some((_, Role::Helper)) => Role::Helper,
                Some((_, Role::Launcher | Role::Users)) | None => Role::Users,
            };
            roles.push((process, role));
        }

        let all: Vec<Process> = roles.iter().map(|(process, _)| process.id).collect();
        let in_tree = roles.iter().find(|(process, role)| *role == Role::Users && process.is_alive());
        let users = in_tree.map(|(process, _)| process.id).or_else(|| self.users_process_elsewhere(&roles));
        let agent = roles.into_iter().filter(|(_, role)| *role == Role::Agent).map(|(process, _)| process).collect();
        Census { agent, all, users }
    }

    fn role_of_child(&self, child: &RunningProcess, agent: &RunningProcess) -> Role {
        if is_command_of(child, agent) {
            return Role::Users;
        }
        let is_agents_program = self.is_agents_program(child);
        if is_agents_program && child.session != agent.session {
            return Role::Helper;
        }
        // A script may start itself again in its interpreter, as to get more memory.
        let is_restart = child.program_file() == agent.program_file() && self.runs_agents_script(child);
        if (is_agents_program || is_restart) && child.stdin() == agent.stdin() && child.stdout() == agent.stdout() {
            return Role::Agent;
        }
        if child.is_piped() { Role::Helper } else { Role::Users }
    }

    fn runs_agents_script(&self, process: &RunningProcess) -> bool {
        recognize_process(&words(&process.argv())).is_some_and(|(kind, _launch)| kind == self.kind)
    }

    fn is_agents_program(&self, process: &RunningProcess) -> bool {
        let Some(file) = process.program_file() else { return false };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        agents::profile(self.kind).is_some_and(|profile| Agent::is_program(profile, &name))
    }

    /// A process that is no longer below the pane's program and would be hung up with it, or one that a shared server
    /// runs for the pane's session.
    fn users_process_elsewhere(&self, roles: &[(RunningProcess, Role)]) -> Option<Process> {
        let is_hung_up =
            |process: &RunningProcess| process.group == self.root.cast_signed() || process.group == self.process.group;
        let is_run_by_server = |process: &RunningProcess| {
            let Some(server) = process.parent().filter(|parent| self.is_agents_program(parent)) else { return false };
            process.session != server.session && self.is_marked_with_session(process)
        };
        let is_in_tree = |process: &RunningProcess| roles.iter().any(|(known, _)| known.id == process.id);
        let found = RunningProcess::all().find(|process| {
            ((is_hung_up(process) && !is_in_tree(process)) || is_run_by_server(process)) && process.is_alive()
        });
        Some(found?.id)
    }

    fn is_marked_with_session(&self, process: &RunningProcess) -> bool {
        let Some(session) = self.session else { return false };
        let environment = process.environment().unwrap_or_default();
        environment
            .iter()
            .any(|(name, value)| value == session.as_str() && is_marker(&name.to_string_lossy(), session.as_str()))
    }
}
