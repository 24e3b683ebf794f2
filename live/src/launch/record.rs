//! The launch record, and what can be read from it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use paneward_engine::agents::Launch;
use paneward_engine::restore::CommandFault;
use paneward_engine::{AgentKind, Location, SessionId, agents};
use serde::{Deserialize, Serialize};

use super::redaction;
use super::text::decode;
use crate::custom_agents::home_of;
use crate::process::words;

pub(super) const VERSION: u32 = 2;

/// How far a record can be relied on to bring its agent back.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quality {
    #[default]
    Exact,
    /// The record is of a wrapper's command, and the agent has not been seen to run under that wrapper.
    Presumed,
    /// The agent ran under something that a resume option cannot be passed through.
    Wrapped,
    /// It is not known how this custom agent resumes the session.
    Unresumable,
    /// The agent had arguments, and erased them before its process was seen.
    Erased,
}

/// A command with its directory and settings.
///
/// A record holds no secret. It may hold a prompt, so it is never exported. Its words, paths and values are in STFU-8.
#[derive(Clone, PartialEq, Serialize)]
pub struct LaunchRecord {
    pub(super) version: u32,
    pub agent: AgentKind,
    /// The words before the agent's arguments: the program, and any runner or wrapper with its own arguments.
    /// Never empty.
    pub(super) program: Vec<String>,
    /// The agent's own arguments.
    pub(super) arguments: Vec<String>,
    pub(super) cwd: String,
    /// The variables whose values are safe to keep.
    pub(super) environment: BTreeMap<String, String>,
    /// The variables of which only the name is kept, sorted.
    pub(super) names: Vec<String>,
    /// The directory that direnv had loaded.
    pub(super) direnv: Option<String>,
    /// The agent was started from a shell, which outlives it.
    pub(crate) has_shell: bool,
    pub(crate) quality: Quality,
}

impl LaunchRecord {
    /// The same launch, changed to resume `session`, or to start afresh if that is `None`.
    pub(crate) fn again(mut self, session: Option<&SessionId>) -> Self {
        if self.agent.is_custom() {
            self.resume_custom(session);
        } else if let Some(profile) = agents::profile(self.agent) {
            self.arguments = profile.relaunch(&words(&self.arguments), session);
        }
        self
    }

    /// Whether this command starts with the other's program. The two may differ in where they take the agent's
    /// arguments to begin.
    pub(crate) fn runs_program_of(&self, other: &Self) -> bool {
        self.words().take(other.program.len()).eq(&other.program)
    }

    /// The directory, or the database, in which the agent keeps its sessions.
    pub(crate) fn home(&self) -> Option<Location> {
        let home = home_of(self.agent, &|name| self.text_variable(name))?;
        Some(self.cwd().join(home).to_string_lossy().as_ref().into())
    }

    /// The session that the command line names.
    pub(crate) fn session(&self) -> Option<SessionId> {
        SessionId::parse(&self.parsed().session?)
    }

    /// The variables of which only the name is kept.
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub fn cwd(&self) -> PathBuf {
        // A record whose directory does not decode is refused when it is loaded.
        decode(&self.cwd).unwrap_or_default().into()
    }

    pub(crate) fn has_argument(&self, wanted: &str) -> bool {
        self.arguments.iter().any(|word| word == wanted)
    }

    /// The command for a person to read, with no secret in it.
    pub fn command(&self) -> Vec<String> {
        self.words().map(|word| redaction::show(word)).collect()
    }

    /// The command as it was given. `None` if that held a credential which these variables do not have.
    pub(crate) fn argv(&self, variables: &BTreeMap<String, OsString>) -> Option<Vec<OsString>> {
        self.words().map(|word| redaction::fill(word, variables)).collect()
    }

    /// Why the command cannot be made again, whatever variables are set.
    pub(crate) fn fault(&self) -> Option<CommandFault> {
        if self.quality == Quality::Wrapped {
            Some(CommandFault::Wrapper)
        } else if self.quality == Quality::Unresumable {
            Some(CommandFault::Unresumable)
        } else if self.quality == Quality::Erased {
            Some(CommandFault::Erased)
        } else if self.words().any(|word| redaction::is_lost(word)) {
            Some(CommandFault::Secret)
        } else {
            None
        }
    }

    /// What the agent's arguments ask for, in their stored form.
    pub(super) fn parsed(&self) -> Launch {
        agents::profile(self.agent).and_then(|agent| agent.launch(&words(&self.arguments))).unwrap_or_default()
    }

    /// The whole command, in its stored form.
    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.program.iter().chain(&self.arguments)
    }

    /// A stored variable. `None` if it is unset or empty.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let value = decode(self.environment.get(name)?)?;
        if value.is_empty() { None } else { Some(value) }
    }

    /// Like [`Self::variable`], for the engine, which takes only UTF-8. Any other value counts as unset.
    pub(super) fn text_variable(&self, name: &str) -> Option<String> {
        self.variable(name)?.into_string().ok()
    }

    pub(super) fn add_names(&mut self, names: Vec<String>) {
        self.names.extend(names);
        self.names.sort();
        self.names.dedup();
    }
}
