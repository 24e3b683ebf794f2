//! Reading what an agent's process says of itself.

use camino::Utf8PathBuf;
use paneward_engine::agents::Agent;
use paneward_engine::{AgentKind, Claim, Location, Process};

use crate::linux::Running;
use crate::stores::read_small;

pub(super) struct Probe {
    agent: &'static dyn Agent,
    pub registry: Utf8PathBuf,
    process: Process,
    last: Option<Claim>,
}

impl Probe {
    /// `None` for an agent whose processes say nothing.
    pub(super) fn new(agent: AgentKind, home: &Location, process: Process) -> Option<Self> {
        let agent = agent.profile()?;
        Some(Self { agent, registry: agent.registry(home.path())?, process, last: None })
    }

    /// The registry's entry to watch, once it is known.
    pub(super) fn entry(&self) -> Option<String> {
        self.last.as_ref().map(|claim| entry_of(claim.process))
    }

    /// The claim, if it has changed.
    pub(super) fn read(&mut self) -> Option<Claim> {
        let claim = match &self.last {
            Some(last) => self.claim_of(last.process)?,
            None => {
                // A launcher's child shares its terminal; an agent that runs as a tool does not.
                let root = Running::new(self.process.pid).filter(|root| root.id == self.process)?;
                let terminal = root.stdout();
                root.tree().filter(|it| it.stdout() == terminal).find_map(|it| self.claim_of(it.id))?
            }
        };
        Some(claim.clone()).filter(|new| self.last.replace(claim).as_ref() != Some(new))
    }

    /// An entry that a killed process left behind names another start time.
    fn claim_of(&self, process: Process) -> Option<Claim> {
        let claim = self.agent.read_registry(&read_small(&self.registry.join(entry_of(process)))?)?;
        (claim.process == process).then_some(claim)
    }
}

fn entry_of(process: Process) -> String {
    format!("{}.json", process.pid)
}
