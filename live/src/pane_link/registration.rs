//! Making a new pane known to the daemon: first its name is reserved, and then the daemon is asked to link to it.

use paneward_engine::{AgentKind, HolderId, PaneName};

use crate::client::{Client, unexpected};
use crate::protocol::{Call, Reply};
use crate::{Error, StateDir};

/// A pane's name, which the daemon gives to no other pane while this connection is open.
pub(crate) struct Reservation {
    daemon: Client,
    name: PaneName,
}

impl Reservation {
    /// Without a name, the daemon makes one up from `agent`. Blocks.
    pub(crate) fn new(state: &StateDir, name: Option<PaneName>, agent: AgentKind) -> Result<Self, Error> {
        Self::ask(state, &Call::Reserve { name, agent, stem: None })
    }

    /// The name is `stem`, with a number added if any pane has that. Blocks.
    pub(crate) fn of_free_name(state: &StateDir, stem: Option<PaneName>, agent: AgentKind) -> Result<Self, Error> {
        Self::ask(state, &Call::Reserve { name: None, agent, stem })
    }

    fn ask(state: &StateDir, call: &Call) -> Result<Self, Error> {
        match Client::ask(state, call)? {
            (daemon, Reply::Named(name)) => Ok(Self { daemon, name }),
            (_, reply) => Err(unexpected(&reply)),
        }
    }

    pub(crate) fn name(&self) -> &PaneName {
        &self.name
    }

    /// Blocks until the daemon has linked to the holder, whose loop must therefore be running.
    pub(crate) fn ask_for_link(mut self, holder: HolderId) {
        if let Err(error) = self.daemon.call(&Call::Adopt(holder)) {
            // If the daemon has just died, the pane starts another by itself.
            tracing::debug!(%error, "cannot ask the daemon for a new pane's link");
        }
    }
}
