//! Resuming a custom agent: by the arguments in its settings, or else by the command that it has reported.

use paneward_engine::agents::custom::Definition;
use paneward_engine::{AgentKind, SessionId};

use super::record::{LaunchRecord, Quality};
use super::text::encode;
use crate::custom_agents::{SessionFiles, present_definition};
use crate::process::{Invocation, words};

impl LaunchRecord {
    /// The record of a command that a custom agent has reported. `None` if that runs any other program.
    pub(crate) fn of_reported(definition: &Definition, command: &Invocation) -> Option<Self> {
        let start = definition.arguments_start(&words(&command.words()), false)?;
        let mut record = Self::new(definition.kind, command, start);
        // The same command must give the same record in every process.
        record.environment.clear();
        record.names.clear();
        record.direnv = None;
        Some(record)
    }

    pub(super) fn resume_custom(&mut self, session: Option<&SessionId>) {
        if self.try_to_resume(self.agent, session).is_none() {
            self.quality = Quality::Unresumable;
        }
    }

    fn try_to_resume(&mut self, agent: AgentKind, session: Option<&SessionId>) -> Option<()> {
        let mut definition = present_definition(agent)?;
        // The record's words are encoded, so those that they are compared with must be too.
        for form in definition.resume.iter_mut().flatten() {
            *form = encode(&*form);
        }
        self.arguments = definition.without_resume(&words(&self.arguments));
        let Some(session) = session else { return Some(()) };

        let files = SessionFiles::of(self.home()?.path(), session);
        if definition.resume.is_some() {
            self.arguments.extend(definition.resume_arguments(files.naming().id.map(encode).as_deref())?);
        } else {
            // The program stays as it was launched, with any sandbox around it.
            let reported = Self::load(&files.reported_launch())?;
            self.arguments = reported.arguments;
            self.cwd = reported.cwd;
        }
        Some(())
    }
}
