//! Telling an agent among running processes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use paneward_engine::agents::{self, Launch, recognize_process};
use paneward_engine::{AgentKind, Location, Occupancy, Process, SessionId};

use crate::stores;
use crate::sys::RunningProcess;

/// A command, with its directory and its variables.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub argv: Vec<OsString>,
    pub directory: PathBuf,
    /// The directory as text, which is how agents name it.
    pub cwd: Utf8PathBuf,
    pub environment: BTreeMap<String, OsString>,
}

pub(crate) fn words(argv: &[String]) -> Vec<&str> {
    argv.iter().map(String::as_str).collect()
}

fn text_of(path: &Path) -> Utf8PathBuf {
    path.to_string_lossy().into_owned().into()
}

impl Invocation {
    pub(crate) fn new(
        argv: Vec<OsString>,
        directory: PathBuf,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let environment = variables.into_iter().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
        Self { argv, cwd: text_of(&directory), directory, environment: environment.collect() }
    }

    pub(crate) fn of(process: &RunningProcess) -> Option<Self> {
        Some(Self::new(process.exact_argv(), process.directory()?, process.environment()?))
    }

    /// For reading, and not for running.
    pub(crate) fn words(&self) -> Vec<String> {
        self.argv.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// `None` if it is unset or empty.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value = self.environment.get(name).filter(|value| !value.is_empty())?;
        Some(value.to_string_lossy().into_owned())
    }

    pub(crate) fn home(&self, agent: AgentKind) -> Location {
        let home = agents::profile(agent).and_then(|agent| agent.home(&|name| self.variable(name)));
        self.cwd.join(home.unwrap_or_default()).into()
    }

    /// An agent that has already moved to a relative directory has none of that name below it.
    pub(crate) fn directory_of(&self, launch: &Launch) -> PathBuf {
        let moved = launch.cwd.as_ref().and_then(|cwd| self.directory.join(cwd).canonicalize().ok());
        moved.filter(|path| path.is_dir()).unwrap_or_else(|| self.directory.clone())
    }

    pub(crate) fn occupancy(&self, agent: AgentKind, launch: &Launch, process: Process) -> Occupancy {
        let home = self.home(agent);
        // The command line may give only the start of an id.
        let session = launch.session.as_deref().and_then(|id| {
            SessionId::parse_uuid(id).or_else(|| Some(stores::find(&[(agent, home.clone())], id).ok()?.session))
        });
        Occupancy {
            agent,
            process,
            cwd: text_of(&self.directory_of(launch)).into(),
            home,
            session,
            fresh: !launch.resumes,
        }
    }
}

/// A running agent.
pub(crate) struct AgentProcess {
    pub process: RunningProcess,
    pub agent: AgentKind,
    pub launch: Launch,
    pub command: Invocation,
}

impl AgentProcess {
    pub(crate) fn of(process: RunningProcess) -> Option<Self> {
        let (agent, launch) = recognize_process(&words(&process.argv()))?;
        Some(Self { command: Invocation::of(&process)?, process, agent, launch })
    }

    /// The agents that have a terminal, outermost first. One that runs as another's tool writes elsewhere.
    pub(crate) fn in_front(root: u32, foreground: i32, terminal: Option<PathBuf>) -> impl Iterator<Item = Self> {
        let tree = RunningProcess::new(root).into_iter().flat_map(RunningProcess::tree);
        tree.filter(move |process| process.group == foreground && process.stdout() == terminal).filter_map(Self::of)
    }

    /// The agents at or below `root` that read its terminal, whether they are in front, suspended or piped. One that
    /// another has started is left out.
    pub(crate) fn on_terminal_of(root: u32) -> Vec<Self> {
        let Some(root) = RunningProcess::new(root) else { return Vec::new() };
        let (pid, terminal) = (root.id.pid, root.stdin());
        let mut agents: Vec<Self> = Vec::new();
        for agent in root.tree().filter(|process| process.stdin() == terminal).filter_map(Self::of) {
            let is_found = |process: RunningProcess| agents.iter().any(|outer| outer.process.id == process.id);
            if !agent.process.ancestors_up_to(pid).any(is_found) {
                agents.push(agent);
            }
        }
        agents
    }

    pub(crate) fn occupancy(&self) -> Occupancy {
        self.command.occupancy(self.agent, &self.launch, self.process.id)
    }
}
