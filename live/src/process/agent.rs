//! Finding the agents among a pane's processes.

use paneward_engine::agents::wrappers::is_shell;
use paneward_engine::agents::{self, Launch, program_length};
use paneward_engine::{AgentKind, Occupancy};

use super::command_variables::AGENT_COMMAND;
use super::erased::ErasedCommand;
use super::invocation::{Invocation, words};
use super::key_path::{FrontProcess, KeyPath, is_holder};
use super::renamed;
use crate::custom_agents::{arguments_start, recognize_process};
use crate::sys::{RunningProcess, is_pty};

/// A running agent.
pub(crate) struct AgentProcess {
    pub process: RunningProcess,
    pub agent: AgentKind,
    pub launch: Launch,
    pub command: Invocation,
    /// The index of the agent's first argument in `command`.
    pub arguments_start: usize,
    /// Set if the agent has erased its arguments, so that `command` has only its name.
    pub erased: Option<ErasedCommand>,
    pub key_path: KeyPath,
}

/// What a process's command says, once it is known which agent the process is.
struct Recognized {
    agent: AgentKind,
    launch: Launch,
    command: Invocation,
    arguments_start: usize,
    erased: Option<ErasedCommand>,
}

impl Recognized {
    fn by_name(process: &RunningProcess) -> Option<Self> {
        let argv = process.argv();
        let (agent, launch) = recognize_process(&words(&argv))?;
        let command = Invocation::of(process)?;
        if agents::profile(agent)?.erases_arguments() {
            return Self::of_erasing_agent(agent, command);
        }
        // An exec since the first read may have left a shorter command line.
        let arguments_start = arguments_start(&words(&command.words()))?;
        Some(Self { agent, launch, command, arguments_start, erased: None })
    }

    /// If paneward has started the agent, the environment has the command as it was given.
    fn of_erasing_agent(agent: AgentKind, mut command: Invocation) -> Option<Self> {
        if let Some(given) = AGENT_COMMAND.find_in(&command.environment) {
            command.argv = given;
        }
        if let Some(erased) = ErasedCommand::of(&command.argv) {
            command.argv.truncate(1);
            let launch = Launch { resumes: !erased.may_have_had_no_arguments(&command), ..Launch::default() };
            return Some(Self { agent, launch, command, arguments_start: 1, erased: Some(erased) });
        }
        let argv = command.words();
        let (_agent, launch) = recognize_process(&words(&argv))?;
        Some(Self { agent, launch, arguments_start: arguments_start(&words(&argv))?, command, erased: None })
    }

    fn under_any_name(process: &RunningProcess) -> Option<Self> {
        if let Some(recognized) = Self::by_name(process) {
            return Some(recognized);
        }
        if !may_be_renamed_agent(process) {
            return None;
        }
        let command = Invocation::of(process)?;
        let argv = command.words();
        let arguments_start = program_length(&words(&argv))?;
        let agent = renamed::agent_of(process, &command, arguments_start)?;
        let launch = agents::profile(agent)?.launch(&words(&argv[arguments_start..]))?;
        Some(Self { agent, launch, command, arguments_start, erased: None })
    }
}

/// Whether a process that has no agent's name is worth a closer look. This does not use the disk.
pub(crate) fn may_be_renamed_agent(process: &RunningProcess) -> bool {
    // The command line may name a shell although the file is none, as after `exec -a`.
    let is_a_shell = process.program_file().is_none_or(|file| is_shell(&file.to_string_lossy()));
    // A child that has yet to exec has its parent's file and locks.
    !is_a_shell && process.has_finished_exec() && process.stdin().is_some_and(|input| is_pty(&input))
}

impl AgentProcess {
    fn new(process: RunningProcess, key_path: KeyPath, recognized: Recognized) -> Self {
        let Recognized { agent, launch, command, arguments_start, erased } = recognized;
        Self { process, agent, launch, command, arguments_start, erased, key_path }
    }

    /// `None` if the process does not have an agent's name, or cannot be read.
    pub(crate) fn of(process: RunningProcess) -> Option<Self> {
        let key_path = KeyPath::direct(process.id, process.group);
        Self::by_name(FrontProcess { process, key_path })
    }

    /// Like [`Self::of`]. This does not use the disk.
    pub(crate) fn by_name(front: FrontProcess) -> Option<Self> {
        let recognized = Recognized::by_name(&front.process)?;
        Some(Self::new(front.process, front.key_path, recognized))
    }

    /// Also finds an agent that a wrapper, a link or a copy has renamed. This uses the disk.
    pub(crate) fn under_any_name(front: FrontProcess) -> Option<Self> {
        let recognized = Recognized::under_any_name(&front.process)?;
        Some(Self::new(front.process, front.key_path, recognized))
    }

    /// The agents at or below `root` that read its terminal or one inside it, whether they are in front, suspended or
    /// piped. An agent that another has started, or that has a pane of its own, is left out.
    pub(crate) fn on_terminal_of(root: u32) -> Vec<Self> {
        let Some(root_process) = RunningProcess::new(root) else { return Vec::new() };
        let mut agents: Vec<Self> = Vec::new();
        for process in root_process.tree() {
            let is_accounted_for = |ancestor: RunningProcess| {
                is_holder(&ancestor) || agents.iter().any(|agent| agent.process.id == ancestor.id)
            };
            if process.stdin().is_some_and(|input| is_pty(&input))
                && !process.ancestors_up_to(root).any(is_accounted_for)
            {
                let key_path = KeyPath::direct(process.id, process.group);
                agents.extend(Self::under_any_name(FrontProcess { process, key_path }));
            }
        }
        agents
    }

    pub(crate) fn occupancy(&self) -> Occupancy {
        self.command.occupancy(self.agent, &self.launch, self.process.id)
    }
}
