//! Giving a new command the environment of a recorded launch.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;

use camino::Utf8PathBuf;
use paneward_engine::agents;
use paneward_engine::agents::credentials::is_secret_name;
use paneward_engine::agents::variables::{configures, is_marker, is_needed_credential, is_terminal};
use paneward_support::files::read_small;

use super::record::LaunchRecord;
use super::redaction::needed_variable;
use super::text::decode;

/// Lists the variables that a restore could not find, so that the new launch's record still has their names.
pub(super) const MISSING_VARIABLE: &str = "_PANEWARD_MISSING";
/// Separates the names in [`MISSING_VARIABLE`]. No name can contain it.
pub(super) const NAME_SEPARATOR: &str = "=";

/// What was found for the variables of which a record has only the names.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    pub found: BTreeMap<String, OsString>,
    pub missing: Vec<String>,
}

impl Variables {
    /// For a process that a restore has started, which has inherited whatever the restore found.
    pub(crate) fn of_this_process(launch: &LaunchRecord) -> Self {
        let mut variables = Self::default();
        for name in &launch.names {
            if let Some(value) = std::env::var_os(name) {
                variables.found.insert(name.clone(), value);
            }
        }
        variables
    }
}

/// Removes the variables by which an agent marks its tools. A command that is started from inside an agent would
/// otherwise look like one of them.
pub(crate) fn remove_markers(command: &mut Command) {
    for (name, value) in std::env::vars_os() {
        if is_marker(&name.to_string_lossy(), &value.to_string_lossy()) {
            command.env_remove(name);
        }
    }
}

impl LaunchRecord {
    /// Gives a command the directory and the settings that this launch had, and no setting that it lacked.
    ///
    /// A command that `has_own_terminal` keeps the variables that describe that terminal.
    pub(crate) fn apply(&self, command: &mut Command, variables: &Variables, has_own_terminal: bool) {
        remove_markers(command);
        for (name, _value) in std::env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if configures(self.agent, &name) && !self.names.contains(&name) {
                command.env_remove(name);
            }
        }

        command.envs(&variables.found);
        if variables.missing.is_empty() {
            command.env_remove(MISSING_VARIABLE);
        } else {
            command.env(MISSING_VARIABLE, variables.missing.join(NAME_SEPARATOR));
        }
        for (name, value) in self.stored_variables() {
            if has_own_terminal && is_terminal(name) {
                continue;
            }
            command.env(name, value);
        }
        command.current_dir(self.cwd()).env("PWD", self.cwd());
    }

    /// The variables whose values were stored.
    pub(crate) fn stored_variables(&self) -> impl Iterator<Item = (&String, OsString)> {
        // Every value decodes: a record with one that does not is refused when it is loaded.
        self.environment.iter().filter_map(|(name, value)| Some((name, decode(value)?)))
    }

    /// The variables that the command line refers to, and that were not found.
    pub(crate) fn missing_in_command(&self, variables: &Variables) -> Vec<String> {
        let mut missing = Vec::new();
        for word in self.words() {
            if let Some(name) = needed_variable(word)
                && !variables.found.contains_key(name)
            {
                missing.push(name.to_owned());
            }
        }
        missing
    }

    /// The missing variables that the agent logs in with, or that are secrets which its settings mention.
    pub(crate) fn missing_credentials(&self, variables: &Variables) -> Vec<String> {
        let settings = self.arguments_and_settings();
        let mut credentials = Vec::new();
        for name in &variables.missing {
            let is_login = is_needed_credential(self.agent, name, &|name| self.text_variable(name));
            if is_login || (is_secret_name(name) && mentions(&settings, name)) {
                credentials.push(name.clone());
            }
        }
        credentials
    }

    /// The agent's arguments and the contents of its settings files, as one text to search for variable names.
    fn arguments_and_settings(&self) -> String {
        let mut text = self.arguments.join(" ");
        let Some(profile) = agents::profile(self.agent) else { return text };
        for path in profile.settings_files(&|name| self.text_variable(name)) {
            // Most of these files do not exist, and the agent does without one that cannot be read.
            if let Ok(path) = Utf8PathBuf::try_from(self.cwd().join(path))
                && let Some(bytes) = read_small(&path)
            {
                text.push('\n');
                text += &String::from_utf8_lossy(&bytes);
            }
        }
        text
    }
}

/// Whether the text has the variable's name as a whole word.
fn mentions(text: &str, name: &str) -> bool {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    text.split(is_separator).any(|word| word == name)
}
