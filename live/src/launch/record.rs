//! The launch record and its stored form.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use paneward_engine::agents::variables::{Keep, what_to_keep};
use paneward_engine::agents::wrappers::wrapped_arguments_start;
use paneward_engine::restore::CommandFault;
use paneward_engine::{AgentKind, Location, SessionId, agents};
use paneward_support::files::read_small;
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};

use super::environment::MISSING_VARIABLE;
use super::redaction::{self, Redactor};
use super::text::{decode, encode};
use super::which;
use crate::config::Config;
use crate::process::{Invocation, words};

const VERSION: u32 = 2;

/// How far a record can be relied on to bring its agent back.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quality {
    #[default]
    Exact,
    /// It is a wrapper's command, and its agent has not been seen to run.
    Presumed,
    /// The agent ran under something that a resume cannot be passed through.
    Wrapped,
}

/// It holds no secret. It may hold a prompt, so it is never exported. Words, paths and values are in STFU-8.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct LaunchRecord {
    pub(super) version: u32,
    pub agent: AgentKind,
    /// With any runner or wrapper, and their own arguments.
    pub(super) program: Vec<String>,
    /// The agent's.
    pub(super) arguments: Vec<String>,
    pub(super) cwd: String,
    pub(super) environment: BTreeMap<String, String>,
    /// The variables of which only the name is kept.
    pub(super) names: Vec<String>,
    /// The directory that direnv had loaded.
    pub(super) direnv: Option<String>,
    /// It was started from a shell, which outlives it.
    pub(crate) has_shell: bool,
    pub(crate) quality: Quality,
}

/// A record of any version.
#[derive(Deserialize)]
struct Stored {
    version: u32,
    agent: AgentKind,
    program: Vec<String>,
    arguments: Vec<String>,
    cwd: String,
    environment: BTreeMap<String, String>,
    #[serde(alias = "secrets")]
    names: Vec<String>,
    #[serde(default)]
    direnv: Option<String>,
    has_shell: bool,
    #[serde(default)]
    quality: Quality,
}

impl TryFrom<Stored> for LaunchRecord {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { version, agent, program, arguments, cwd, environment, names, direnv, has_shell, quality } = stored;
        if program.is_empty() {
            return Err("its command is empty");
        }
        match version {
            // Version 1 has plain text, and may hold secrets. It is taken as a launch is.
            1 => {
                let program_length = program.len();
                let command = Invocation::new(
                    program.into_iter().chain(arguments).map(OsString::from).collect(),
                    cwd.into(),
                    environment.into_iter().map(|(name, value)| (name.into(), value.into())),
                );
                let mut record = Self::without_secrets(agent, &command, program_length, &[]);
                record.add_names(names);
                Ok(Self { has_shell, ..record })
            }
            VERSION => {
                Ok(Self { version, agent, program, arguments, cwd, environment, names, direnv, has_shell, quality })
            }
            _ => Err("it is of a later version"),
        }
    }
}

impl LaunchRecord {
    /// The first `program_length` words of the command are not the agent's arguments.
    pub(super) fn new(agent: AgentKind, command: &Invocation, program_length: usize) -> Self {
        // Where the settings cannot be read, less is kept, and `status` names the fault.
        let also_kept = Config::load().map(|config| config.restore.keep_env).unwrap_or_default();
        let mut command = command.clone();
        let arguments = command.words().split_off(program_length);
        let launch = agents::profile(agent).and_then(|agent| agent.launch(&words(&arguments)));

        // The option that moves the agent is not given again. It is started where it had moved to.
        if let Some(launch) = launch.filter(|launch| launch.cwd.is_some()) {
            for word in &mut command.argv[..program_length] {
                let path = command.directory.join(&*word);
                if word.as_encoded_bytes().contains(&b'/') && path.is_file() {
                    *word = path.into();
                }
            }
            command.directory = command.directory_of(&launch);
        }
        Self::without_secrets(agent, &command, program_length, &also_kept)
    }

    fn without_secrets(agent: AgentKind, command: &Invocation, program_length: usize, also_kept: &[String]) -> Self {
        let mut redactor =
            Redactor { agent, environment: &command.environment, also_kept, names: Vec::new(), unset: Vec::new() };
        let (program, arguments) = command.argv.split_at(program_length);
        let loaded = command.variable("DIRENV_DIR");
        let mut record = Self {
            version: VERSION,
            agent,
            program: redactor.redact(program, true),
            arguments: redactor.redact(arguments, false),
            cwd: encode(&command.directory),
            environment: BTreeMap::new(),
            names: Vec::new(),
            direnv: loaded.and_then(|value| value.strip_prefix('-').map(encode)),
            has_shell: false,
            quality: Quality::Exact,
        };

        let Redactor { mut names, unset, .. } = redactor;
        let missing = command.variable(MISSING_VARIABLE).unwrap_or_default();
        names.extend(missing.split_terminator('=').map(String::from));
        for (name, value) in command.environment.iter().filter(|(name, _)| !unset.contains(name)) {
            match what_to_keep(agent, name, &value.to_string_lossy(), also_kept) {
                // `env` has given it another value, which is a secret.
                Keep::Value if names.contains(name) => {}
                Keep::Value => drop(record.environment.insert(name.clone(), encode(value))),
                Keep::Name => names.push(name.clone()),
                Keep::Nothing => {}
            }
        }
        record.add_names(names);
        record
    }

    fn add_names(&mut self, names: Vec<String>) {
        self.names.extend(names);
        self.names.sort();
        self.names.dedup();
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        to_json(self).into_bytes()
    }

    /// `None` if it is missing or damaged.
    pub(crate) fn load(path: &Utf8Path) -> Option<Self> {
        serde_json::from_slice(&read_small(path)?).ok()
    }

    /// The same launch, into a conversation or else afresh.
    pub(crate) fn again(mut self, session: Option<&SessionId>) -> Self {
        if let Some(agent) = agents::profile(self.agent) {
            self.arguments = agent.relaunch(&words(&self.arguments), session);
        }
        self
    }

    /// For a command that is run as it is given, in the directory and with the variables of `recorded` if there is one.
    pub(crate) fn by_hand(agent: AgentKind, command: &Invocation, recorded: Option<Self>) -> Self {
        let argv = command.words();
        let start = wrapped_arguments_start(&words(&argv), agent, None);
        // A later restore cannot put another resume option into a command that does not name its agent.
        let quality = if start.is_none() && agent != AgentKind::Shell { Quality::Wrapped } else { Quality::Exact };
        let given = Self { quality, ..Self::without_secrets(agent, command, start.unwrap_or(argv.len()), &[]) };
        let Some(recorded) = recorded else { return given };

        let is_in_command = |name: &&String| {
            let is_assigned =
                argv.iter().any(|word| word.split_once('=').is_some_and(|(assigned, _)| assigned == *name));
            is_assigned || given.words().any(|word| redaction::needed_variable(word) == Some(name))
        };
        let names = given.names.iter().filter(is_in_command).cloned().collect();
        let mut record = Self { program: given.program, arguments: given.arguments, quality, ..recorded };
        record.add_names(names);
        record
    }

    /// It runs the same program as the other, which may have told its arguments apart better.
    pub(crate) fn runs_program_of(&self, other: &Self) -> bool {
        self.words().take(other.program.len()).eq(&other.program)
    }

    /// The directory, or the database, in which its agent keeps its conversations.
    pub(crate) fn home(&self) -> Option<Location> {
        let home = agents::profile(self.agent)?.home(&|name| self.variable(name)?.into_string().ok())?;
        Some(self.cwd().join(home).to_string_lossy().as_ref().into())
    }

    /// The conversation that its command line names.
    pub(crate) fn session(&self) -> Option<SessionId> {
        SessionId::parse(&agents::profile(self.agent)?.launch(&words(&self.arguments))?.session?)
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub fn cwd(&self) -> PathBuf {
        decode(&self.cwd).unwrap_or_default().into()
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.program.iter().chain(&self.arguments)
    }

    pub(crate) fn has_argument(&self, wanted: &str) -> bool {
        self.arguments.iter().any(|word| word == wanted)
    }

    /// Its command for a person to read, with no secret in it.
    pub fn command(&self) -> Vec<String> {
        self.words().map(|word| redaction::show(word)).collect()
    }

    /// Its command as it was given. `None` if that held a credential which these variables do not have.
    pub(crate) fn argv(&self, variables: &BTreeMap<String, OsString>) -> Option<Vec<OsString>> {
        self.words().map(|word| redaction::fill(word, variables)).collect()
    }

    /// Why its command cannot be made again, whatever variables are set.
    pub(crate) fn fault(&self) -> Option<CommandFault> {
        if self.quality == Quality::Wrapped {
            return Some(CommandFault::Wrapper);
        }
        self.words().any(|word| redaction::needed_variable(word) == Some("")).then_some(CommandFault::Secret)
    }

    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        decode(self.environment.get(name)?).filter(|value| !value.is_empty())
    }

    pub(crate) fn missing_program(&self) -> Option<String> {
        let search_path = self.variable("PATH").or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let program = decode(&self.program[0]).unwrap_or_default();
        if which(&program, &search_path, &self.cwd()).is_none() {
            return Some(redaction::show(&self.program[0]));
        }
        // An interpreter's script.
        let script = self.program.get(1).filter(|word| self.agent != AgentKind::Shell && word.starts_with('/'))?;
        (!Path::new(&decode(script)?).exists()).then(|| redaction::show(script))
    }
}
