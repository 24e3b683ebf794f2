//! A command with its directory and its variables, and what those say about the agent that it runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use paneward_engine::agents::Launch;
use paneward_engine::{AgentKind, Location, Occupancy, Process, SessionId};

use crate::custom_agents::home_of;
use crate::stores;
use crate::sys::RunningProcess;

#[derive(Clone)]
pub(crate) struct Invocation {
    pub argv: Vec<OsString>,
    pub directory: PathBuf,
    /// The directory as text, which is how agents name it.
    pub cwd: Utf8PathBuf,
    pub environment: BTreeMap<String, OsString>,
}

/// Borrows a command's words in the form that the engine takes.
pub(crate) fn words(argv: &[String]) -> Vec<&str> {
    argv.iter().map(String::as_str).collect()
}

fn to_utf8_lossy(path: &Path) -> Utf8PathBuf {
    path.to_string_lossy().into_owned().into()
}

impl Invocation {
    pub(crate) fn new(
        argv: Vec<OsString>,
        directory: PathBuf,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let mut environment = BTreeMap::new();
        for (name, value) in variables {
            environment.insert(name.to_string_lossy().into_owned(), value);
        }
        Self { argv, cwd: to_utf8_lossy(&directory), directory, environment }
    }

    /// `None` if the process has ended, or does not let its directory and variables be read.
    pub(crate) fn of(process: &RunningProcess) -> Option<Self> {
        Some(Self::new(process.exact_argv(), process.directory()?, process.environment()?))
    }

    /// The command as text. Bytes that are not UTF-8 are replaced, so the result must not be run.
    pub(crate) fn words(&self) -> Vec<String> {
        self.argv.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// `None` if the variable is unset or empty.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        match self.environment.get(name) {
            Some(value) if !value.is_empty() => Some(value.to_string_lossy().into_owned()),
            _ => None,
        }
    }

    /// Where this agent keeps its sessions when it is run with these variables.
    pub(crate) fn home(&self, agent: AgentKind) -> Location {
        let home = home_of(agent, &|name| self.variable(name));
        self.cwd.join(home.unwrap_or_default()).into()
    }

    /// The directory that the agent works in, after any option that moves it.
    pub(crate) fn directory_of(&self, launch: &Launch) -> PathBuf {
        // If the option's relative path leads nowhere, the agent has already moved there.
        if let Some(target) = &launch.cwd
            && let Ok(moved) = self.directory.join(target).canonicalize()
            && moved.is_dir()
        {
            return moved;
        }
        self.directory.clone()
    }

    /// What the engine is told of an agent that runs with this command.
    pub(crate) fn occupancy(&self, agent: AgentKind, launch: &Launch, process: Process) -> Occupancy {
        let home = self.home(agent);
        let session = launch.session.as_deref().and_then(|id| resolve_session(agent, &home, id));
        let cwd = to_utf8_lossy(&self.directory_of(launch)).into();
        Occupancy { agent, process, cwd, home, session, fresh: !launch.resumes }
    }
}

/// A command line may give only the start of an id, which is then looked up in the agent's store.
fn resolve_session(agent: AgentKind, home: &Location, id: &str) -> Option<SessionId> {
    if let Some(session) = SessionId::parse_uuid(id) {
        return Some(session);
    }
    // If no single session matches, the engine identifies the session by other evidence.
    let stored = stores::find(&[(agent, home.clone())], id).ok()?;
    Some(stored.session)
}
