//! What a new holder is told, and what it answers.

use std::ffi::OsString;

use paneward_engine::AgentKind;

use crate::Error;
use crate::launch::PANE_COMMAND;

/// What a pane is to run.
pub struct Spec {
    /// The agent that the user says the command runs.
    pub agent: Option<AgentKind>,
    /// Output waits for a first client, so that its terminal gets every byte.
    pub attached: bool,
    /// The program and its arguments. Never empty.
    pub command: Vec<OsString>,
}

impl Spec {
    /// The spec that [`super::start`] has passed to this process.
    pub fn of_holder(agent: Option<AgentKind>, attached: bool) -> Result<Self, Error> {
        let Some(command) = PANE_COMMAND.receive() else {
            return Err(Error::usage("a holder was started without a command", "start panes with `paneward run`"));
        };
        Ok(Self { agent, attached, command })
    }
}

/// The one line of JSON that a holder prints: `null` once its program runs, or else a problem and a hint.
pub(super) type StartFailure = Option<(String, String)>;
