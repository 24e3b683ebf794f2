//! Handing a command to another process of paneward's in its environment.
//!
//! `ps` would show that process's own arguments for as long as the pane lives, and the command may hold a secret.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

/// A command as numbered variables: word 0 is in `{prefix}0`, word 1 in `{prefix}1`, and so on.
#[derive(Clone, Copy)]
pub(crate) struct CommandVariables {
    prefix: &'static str,
}

/// A pane's command, for its holder.
pub(crate) const PANE_COMMAND: CommandVariables = CommandVariables { prefix: "_PANEWARD_WORD_" };
/// A command that the user has given to `restore`, for the process that resumes the agent in a shell's place.
pub(crate) const GIVEN_COMMAND: CommandVariables = CommandVariables { prefix: "_PANEWARD_GIVEN_" };
/// The command of an agent that erases its arguments, for whoever finds its process. The agent's plugin knows the prefix.
pub(crate) const AGENT_COMMAND: CommandVariables = CommandVariables { prefix: "_PANEWARD_AGENT_WORD_" };

impl CommandVariables {
    fn name(self, index: usize) -> String {
        format!("{}{index}", self.prefix)
    }

    /// The variables that carry this command.
    pub(crate) fn variables(self, command: &[OsString]) -> impl Iterator<Item = (String, OsString)> {
        command.iter().enumerate().map(move |(index, word)| (self.name(index), word.clone()))
    }

    /// The command that this process was handed, if any.
    pub(crate) fn receive(self) -> Option<Vec<OsString>> {
        self.read(|name| std::env::var_os(name))
    }

    /// The command that another process was handed, if any.
    pub(crate) fn find_in(self, environment: &BTreeMap<String, OsString>) -> Option<Vec<OsString>> {
        self.read(|name| environment.get(name).cloned())
    }

    fn read(self, variable: impl Fn(&str) -> Option<OsString>) -> Option<Vec<OsString>> {
        let mut command = Vec::new();
        while let Some(word) = variable(&self.name(command.len())) {
            command.push(word);
        }
        if command.is_empty() { None } else { Some(command) }
    }

    pub(crate) fn includes(self, name: &OsStr) -> bool {
        name.as_encoded_bytes().starts_with(self.prefix.as_bytes())
    }

    /// This process's variables that its children must not inherit.
    pub(crate) fn own_names(self) -> impl Iterator<Item = OsString> {
        std::env::vars_os().map(|(name, _)| name).filter(move |name| self.includes(name))
    }
}
