//! Giving a launch its variables again. Values that were not stored come from where the restore runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use paneward_engine::agents;
use paneward_engine::agents::credentials::is_secret_name;
use paneward_engine::agents::variables::{configures, is_marker, is_needed_credential, is_terminal};
use paneward_support::files::read_small;

use super::record::LaunchRecord;
use super::redaction::needed_variable;
use super::text::decode;
use super::which;
use crate::config;

/// Lists the variables that a restore could not find, so that the new launch's record still has their names.
pub(super) const MISSING_VARIABLE: &str = "_PANEWARD_MISSING";
/// An `.envrc` may have to build its tools first.
const DIRENV_WITHIN: Duration = Duration::from_secs(60);
const MAX_DIRENV_BYTES: u64 = 4 << 20;

/// This process's environment, over `secrets.env`.
pub(crate) struct Sources {
    variables: BTreeMap<String, OsString>,
    /// What could not be read of `secrets.env`.
    pub faults: Vec<String>,
}

/// What was found for the variables of which a record has only the names.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    pub found: BTreeMap<String, OsString>,
    pub missing: Vec<String>,
}

impl Variables {
    pub(crate) fn of_this_process(launch: &LaunchRecord) -> Self {
        let found = launch.names.iter().filter_map(|name| Some((name.clone(), std::env::var_os(name)?)));
        Self { found: found.collect(), missing: Vec::new() }
    }
}

/// Keeps a command that is run from inside an agent from looking like that agent's tool.
pub(crate) fn remove_markers(command: &mut Command) {
    for (name, value) in std::env::vars_os() {
        if is_marker(&name.to_string_lossy(), &value.to_string_lossy()) {
            command.env_remove(name);
        }
    }
}

impl Sources {
    pub(crate) fn load() -> Self {
        let mut sources = Self { variables: BTreeMap::new(), faults: Vec::new() };
        for line in config::secrets() {
            match line {
                Ok((name, value)) => sources.add(name, value.into()),
                Err(error) => sources.faults.push(error.to_string()),
            }
        }
        for (name, value) in std::env::vars_os() {
            sources.add(name.to_string_lossy().into_owned(), value);
        }
        sources
    }

    fn add(&mut self, name: String, value: OsString) {
        if !value.is_empty() {
            self.variables.insert(name, value);
        }
    }

    pub(crate) fn resolve(&self, launch: &LaunchRecord) -> Variables {
        let mut variables = Variables { found: load_direnv(launch).unwrap_or_default(), missing: Vec::new() };
        for name in &launch.names {
            if variables.found.contains_key(name) {
                continue;
            }
            match self.variables.get(name) {
                Some(value) => drop(variables.found.insert(name.clone(), value.clone())),
                None => variables.missing.push(name.clone()),
            }
        }
        variables
    }
}

/// `None` if direnv is gone, refuses the directory or takes too long. Its variables then show as missing.
fn load_direnv(launch: &LaunchRecord) -> Option<BTreeMap<String, OsString>> {
    let directory = decode(launch.direnv.as_ref()?)?;
    let program = which("direnv".as_ref(), &launch.variable("PATH")?, Path::new("/"))?;
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    launch.apply(&mut command, &Variables::default(), false);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"DIRENV_")) {
        command.env_remove(name);
    }
    command.args(["export", "json"]).current_dir(&directory).env("PWD", &directory);
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null()).spawn().ok()?;

    let deadline = Instant::now() + DIRENV_WITHIN;
    while child.try_wait().ok()?.is_none() {
        if Instant::now() > deadline {
            child.kill().ok()?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    output.rewind().ok()?;
    let changes: BTreeMap<String, Option<String>> = serde_json::from_reader(output.take(MAX_DIRENV_BYTES)).ok()?;
    Some(changes.into_iter().filter_map(|(name, value)| Some((name, value?.into()))).collect())
}

impl LaunchRecord {
    /// Those of the missing variables that its command needs.
    pub(crate) fn missing_in_command(&self, variables: &Variables) -> Vec<String> {
        let needed = self.words().filter_map(|word| needed_variable(word));
        needed.filter(|name| !variables.found.contains_key(*name)).map(String::from).collect()
    }

    /// Those of the missing variables that its agent logs in with.
    pub(crate) fn missing_credentials(&self, variables: &Variables) -> Vec<String> {
        let setting = |name: &str| self.variable(name)?.into_string().ok();
        let mut mentions = self.arguments.join(" ");
        for path in agents::profile(self.agent).map(|agent| agent.settings_files(&setting)).unwrap_or_default() {
            let path = camino::Utf8PathBuf::try_from(self.cwd().join(path)).ok();
            mentions += &String::from_utf8_lossy(&path.and_then(|path| read_small(&path)).unwrap_or_default());
        }
        let is_mentioned =
            |name: &str| mentions.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name);
        let is_needed = |name: &&String| {
            is_needed_credential(self.agent, name, &setting) || is_secret_name(name) && is_mentioned(name)
        };
        variables.missing.iter().filter(is_needed).cloned().collect()
    }

    /// The values that were stored.
    pub(crate) fn stored_variables(&self) -> impl Iterator<Item = (&String, OsString)> {
        self.environment.iter().filter_map(|(name, value)| Some((name, decode(value)?)))
    }

    /// Gives a command the directory and the settings that this launch had, and no setting that it lacked.
    pub(crate) fn apply(&self, command: &mut Command, variables: &Variables, has_own_terminal: bool) {
        remove_markers(command);
        for (name, _) in std::env::vars_os() {
            let name = name.to_string_lossy();
            if configures(self.agent, &name) && !self.names.iter().any(|known| *known == name) {
                command.env_remove(&*name);
            }
        }
        command.envs(&variables.found);
        // No name can hold this separator.
        match variables.missing.join("=") {
            names if names.is_empty() => command.env_remove(MISSING_VARIABLE),
            names => command.env(MISSING_VARIABLE, names),
        };
        command.envs(self.stored_variables().filter(|(name, _)| !has_own_terminal || !is_terminal(name)));
        command.current_dir(self.cwd()).env("PWD", self.cwd());
    }
}
