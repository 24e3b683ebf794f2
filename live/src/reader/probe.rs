//! Asking an agent's process which session it is in. An agent says so in a registry, or by holding a lock file open.

use paneward_engine::agents::{self, SelfReport};
use paneward_engine::{AgentKind, Input, LastClaim, Location, PaneName, Process};

use super::background::BackgroundFiles;
use super::locks::LockReader;
use super::registry::RegistryReader;
use super::watches::WatchSpec;
use crate::StateDir;
use crate::clock::Clock;

pub(super) enum Probe {
    Registry(Box<RegistryReader>),
    Locks(Box<LockReader>),
}

impl Probe {
    /// `None` for an agent whose processes say nothing.
    pub(super) fn new(
        agent: AgentKind,
        home: &Location,
        process: Process,
        engines_last_claim: LastClaim,
        state: &StateDir,
        clock: Clock,
    ) -> Option<Self> {
        let profile = agents::profile(agent)?;
        let registry = match profile.self_report() {
            SelfReport::None => return None,
            SelfReport::Locks(name) => {
                let folder = agents::session_folder(agent, home, home)?;
                return Some(Self::Locks(Box::new(LockReader::new(home.path().join(name), folder, process, clock))));
            }
            SelfReport::OpenFiles(open_files) => {
                let folder = agents::session_folder(agent, home, home)?;
                return Some(Self::Locks(Box::new(LockReader::of_open_files(open_files, folder, process, clock))));
            }
            SelfReport::Registry(name) => home.path().join(name),
            SelfReport::Plugin(_) => state.plugin(agent),
        };
        let background = profile.attachments_directory().map(|name| BackgroundFiles {
            agent,
            home: home.clone(),
            registry: registry.clone(),
            attachments: home.path().join(name),
            clock,
        });
        Some(Self::Registry(Box::new(RegistryReader::new(registry, background, process, engines_last_claim, clock))))
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        match self {
            Self::Registry(reader) => reader.watch_specs(),
            Self::Locks(reader) => reader.watch_specs(),
        }
    }

    /// What the process has said since the last read.
    pub(super) fn read(&mut self, pane: &PaneName) -> Vec<Input> {
        match self {
            Self::Registry(reader) => reader.read(pane),
            Self::Locks(reader) => reader.read(pane),
        }
    }
}
