//! Handing a command to another process of paneward's in its environment.
//!
//! `ps` would show that process's own arguments for as long as the pane lives, and the command may hold a secret.

use std::ffi::{OsStr, OsString};

/// With a number after it, a variable of this name carries one word.
#[derive(Clone, Copy)]
pub(crate) struct CommandVariables(&'static str);

/// A pane's command, for its holder.
pub(crate) const PANE_COMMAND: CommandVariables = CommandVariables("_PANEWARD_WORD_");
/// A command that the user has given to `restore`, for the process that resumes the agent in a shell's place.
pub(crate) const GIVEN_COMMAND: CommandVariables = CommandVariables("_PANEWARD_GIVEN_");

impl CommandVariables {
    pub(crate) fn variables(self, command: &[OsString]) -> impl Iterator<Item = (String, OsString)> {
        command.iter().enumerate().map(move |(index, word)| (format!("{}{index}", self.0), word.clone()))
    }

    /// What this process was handed, if anything.
    pub(crate) fn receive(self) -> Option<Vec<OsString>> {
        let command: Vec<_> = (0..).map_while(|index| std::env::var_os(format!("{}{index}", self.0))).collect();
        (!command.is_empty()).then_some(command)
    }

    pub(crate) fn includes(self, name: &OsStr) -> bool {
        name.as_encoded_bytes().starts_with(self.0.as_bytes())
    }

    /// This process's variables that its children must not inherit.
    pub(crate) fn own_names(self) -> impl Iterator<Item = OsString> {
        std::env::vars_os().map(|(name, _)| name).filter(move |name| self.includes(name))
    }
}
