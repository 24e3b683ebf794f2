//! Taking credentials out of a command line before it is stored.
//!
//! What is taken out is replaced by a NUL, which no real argument can hold. After the NUL comes the name of the
//! variable that has the value, if one does.

use std::collections::BTreeMap;
use std::ffi::OsString;

use paneward_engine::AgentKind;
use paneward_engine::agents::credentials::{option_takes_credential, short_option_passwords, word_holds_credential};
use paneward_engine::agents::variables::{Keep, what_to_keep};

use super::text::{decode, encode};

/// Stands in a stored word for the credential that was taken out.
const GAP: char = '\0';
/// The options of `env` that take the next word.
const ENV_OPTIONS_WITH_VALUE: [&str; 4] = ["-u", "--unset", "-C", "--chdir"];

pub(super) struct Redactor<'a> {
    agent: AgentKind,
    environment: &'a BTreeMap<String, OsString>,
    also_kept: &'a [String],
    /// The variables that were taken out of the command line, or that the stored words refer to.
    pub names: Vec<String>,
    /// The variables that the command removes with `env -u`.
    pub unset: Vec<String>,
}

/// Whether the next word belongs to an `env` command, where `NAME=VALUE` sets a variable.
#[derive(Clone, Copy, PartialEq)]
enum EnvCommand {
    Outside,
    Inside {
        /// `env -i`: the program inherits no variable.
        clears: bool,
    },
}

impl<'a> Redactor<'a> {
    pub(super) fn new(agent: AgentKind, environment: &'a BTreeMap<String, OsString>, also_kept: &'a [String]) -> Self {
        Self { agent, environment, also_kept, names: Vec::new(), unset: Vec::new() }
    }

    /// The stored form of the words before the agent's arguments, which may run `env`.
    pub(super) fn redact_program(&mut self, program: &[OsString]) -> Vec<String> {
        self.redact(program, true)
    }

    /// The stored form of the agent's own arguments, among which `env` is just a word.
    pub(super) fn redact_arguments(&mut self, arguments: &[OsString]) -> Vec<String> {
        self.redact(arguments, false)
    }

    fn redact(&mut self, argv: &[OsString], may_run_env: bool) -> Vec<String> {
        let texts: Vec<_> = argv.iter().map(|exact| exact.to_string_lossy()).collect();
        let words: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let password_indexes = short_option_passwords(&words);

        let mut stored = Vec::new();
        let mut env = EnvCommand::Outside;
        for (index, exact) in argv.iter().enumerate() {
            let word = words[index];
            let previous = if index == 0 { "" } else { words[index - 1] };

            if let EnvCommand::Inside { clears } = env {
                if !word.starts_with('-')
                    && let Some((name, value)) = word.split_once('=')
                {
                    stored.extend(self.redact_assignment(exact, name, value, clears));
                    continue;
                }
                if matches!(previous, "-u" | "--unset") {
                    self.unset.push(word.to_owned());
                }
            }

            let is_secret = password_indexes.contains(&index)
                || option_takes_credential(previous, word)
                || word_holds_credential(word);
            stored.push(if is_secret { self.redact_word(word) } else { encode(exact) });
            if may_run_env {
                env = env.after(word, previous);
            }
        }
        stored
    }

    /// The stored form of an assignment of `env`. `None` if the variable can come through the environment instead,
    /// where `ps` does not show it.
    fn redact_assignment(&mut self, exact: &OsString, name: &str, value: &str, env_clears: bool) -> Option<String> {
        if value.is_empty() || what_to_keep(self.agent, name, value, self.also_kept) == Keep::Value {
            return Some(encode(exact));
        }
        self.names.push(name.to_owned());
        if env_clears { Some(format!("{}={GAP}{name}", encode(name))) } else { None }
    }

    /// The stored form of a word that holds a credential.
    fn redact_word(&mut self, word: &str) -> String {
        let (option, secret) = split_long_option(word);
        for (name, value) in self.environment {
            if value == secret {
                self.names.push(name.clone());
                return format!("{option}{GAP}{name}");
            }
        }
        format!("{option}{GAP}")
    }
}

/// Splits `--option=value` into `--option=` and `value`. Any other word is all value.
fn split_long_option(word: &str) -> (&str, &str) {
    if let Some((option, _value)) = word.split_once('=')
        && option.starts_with("--")
        && option.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        return word.split_at(option.len() + 1);
    }
    ("", word)
}

impl EnvCommand {
    /// The state after a word that is not an assignment.
    fn after(self, word: &str, previous: &str) -> Self {
        match self {
            _ if word == "env" || word.ends_with("/env") => Self::Inside { clears: false },
            Self::Inside { .. } if matches!(word, "-" | "-i" | "--ignore-environment") => Self::Inside { clears: true },
            Self::Inside { .. } if word.starts_with('-') || ENV_OPTIONS_WITH_VALUE.contains(&previous) => self,
            _ => Self::Outside,
        }
    }
}

/// The variable that a stored word needs. An empty name means that no variable has its value.
pub(super) fn needed_variable(word: &str) -> Option<&str> {
    word.split_once(GAP).map(|(_, name)| name)
}

/// Whether a stored word held a credential that no variable had, so that the word cannot be made again.
pub(super) fn is_lost(word: &str) -> bool {
    needed_variable(word) == Some("")
}

/// The original of a stored word. `None` if it needs a variable that is not among these.
pub(super) fn fill(word: &str, variables: &BTreeMap<String, OsString>) -> Option<OsString> {
    let Some((start, name)) = word.split_once(GAP) else { return decode(word) };
    let mut filled = decode(start)?;
    filled.push(variables.get(name)?);
    Some(filled)
}

/// A stored word for a person to read.
pub(super) fn show(word: &str) -> String {
    match word.split_once(GAP) {
        Some((start, "")) => format!("{start}[not stored]"),
        Some((start, name)) => format!("{start}${name}"),
        None => match decode(word) {
            Some(original) => original.to_string_lossy().into_owned(),
            None => word.to_owned(),
        },
    }
}
