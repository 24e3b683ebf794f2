//! Telling an agent among running processes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use camino::Utf8PathBuf;
use paneward_engine::agents::{Launch, recognize_process};
use paneward_engine::{AgentKind, Location, Occupancy, Process, SessionId};

use crate::linux::Running;
use crate::stores;

#[derive(Clone)]
pub(crate) struct Invocation {
    pub argv: Vec<String>,
    pub cwd: Utf8PathBuf,
    pub environment: BTreeMap<String, String>,
}

pub(crate) fn words(argv: &[String]) -> Vec<&str> {
    argv.iter().map(String::as_str).collect()
}

impl Invocation {
    pub(crate) fn of(process: &Running) -> Option<Self> {
        Some(Self { argv: process.argv(), cwd: process.cwd()?, environment: process.environment()? })
    }

    pub(crate) fn home(&self, agent: AgentKind) -> Location {
        let home = agent.profile().and_then(|agent| agent.home(&|name| self.environment.get(name).cloned()));
        self.cwd.join(home.unwrap_or_default()).into()
    }

    /// An agent that has already moved to a relative directory has none of that name below it.
    pub(crate) fn working_directory(&self, launch: &Launch) -> Location {
        let moved = launch.cwd.iter().map(|cwd| self.cwd.join(cwd)).find(|cwd| cwd.is_dir());
        moved.map_or(self.cwd.clone().into(), |cwd| stores::real(&cwd))
    }

    pub(crate) fn occupancy(&self, agent: AgentKind, launch: &Launch, process: Process) -> Occupancy {
        let home = self.home(agent);
        // The command line may give only the start of an id.
        let session = launch.session.as_deref().and_then(|id| {
            SessionId::parse_uuid(id).or_else(|| Some(stores::find(&[(agent, home.clone())], id).ok()?.session))
        });
        Occupancy { agent, process, cwd: self.working_directory(launch), home, session, fresh: !launch.resumes }
    }
}

/// A running agent.
pub(crate) struct Sighted {
    pub process: Running,
    pub agent: AgentKind,
    pub launch: Launch,
    pub command: Invocation,
}

impl Sighted {
    pub(crate) fn of(process: Running) -> Option<Self> {
        let (agent, launch) = recognize_process(&words(&process.argv()))?;
        Some(Self { command: Invocation::of(&process)?, process, agent, launch })
    }

    /// The agents that have a terminal, outermost first. One that runs as another's tool writes elsewhere.
    pub(crate) fn in_front(root: u32, foreground: i32, terminal: Option<PathBuf>) -> impl Iterator<Item = Self> {
        let tree = Running::new(root).into_iter().flat_map(Running::tree);
        tree.filter(move |process| process.group == foreground && process.stdout() == terminal).filter_map(Self::of)
    }

    pub(crate) fn occupancy(&self) -> Occupancy {
        self.command.occupancy(self.agent, &self.launch, self.process.id)
    }
}
