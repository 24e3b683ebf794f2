//! Taking credentials out of a command line before it is stored.
//!
//! What is taken out is replaced by a NUL, which no real argument can hold. After the NUL comes the name of the variable
//! that has the value, if one does.

use std::collections::BTreeMap;
use std::ffi::OsString;

use paneward_engine::AgentKind;
use paneward_engine::agents::credentials::{option_takes_credential, short_option_passwords, word_holds_credential};
use paneward_engine::agents::variables::{Keep, what_to_keep};

use super::text::{decode, encode};

const GAP: char = '\0';
/// The options of `env` that take the next word.
const ENV_OPTIONS_WITH_VALUE: [&str; 4] = ["-u", "--unset", "-C", "--chdir"];

pub(super) struct Redactor<'a> {
    pub agent: AgentKind,
    pub environment: &'a BTreeMap<String, OsString>,
    pub also_kept: &'a [String],
    /// The variables that were taken out of the command line, or that it now refers to.
    pub names: Vec<String>,
    /// Those that it removes with `env -u`.
    pub unset: Vec<String>,
}

/// How far the words so far have come in an `env` command.
#[derive(Clone, Copy, PartialEq)]
enum EnvCommand {
    Outside,
    Inside { clears: bool },
}

impl Redactor<'_> {
    /// `may_run_env` is false for an agent's own arguments, where `env` is just a word.
    pub(super) fn redact(&mut self, argv: &[OsString], may_run_env: bool) -> Vec<String> {
        let mut stored = Vec::new();
        let mut env = EnvCommand::Outside;
        let mut previous = String::new();
        let words: Vec<_> = argv.iter().map(|exact| exact.to_string_lossy()).collect();
        let passwords = short_option_passwords(&words.iter().map(AsRef::as_ref).collect::<Vec<&str>>());
        for (index, (exact, word)) in argv.iter().zip(words).enumerate() {
            let assignment = word.split_once('=').filter(|_| !word.starts_with('-'));
            match (env, assignment) {
                (EnvCommand::Inside { clears }, Some((name, value))) => {
                    stored.extend(self.redact_assignment(exact, name, value, clears));
                }
                _ => {
                    if env != EnvCommand::Outside && matches!(previous.as_str(), "-u" | "--unset") {
                        self.unset.push(word.to_string());
                    }
                    let is_secret = passwords.contains(&index)
                        || option_takes_credential(&previous, &word)
                        || word_holds_credential(&word);
                    stored.push(if is_secret { self.redact_word(&word) } else { encode(exact) });
                    env = if may_run_env { env.after(&word, &previous) } else { EnvCommand::Outside };
                }
            }
            previous = word.into_owned();
        }
        stored
    }

    /// `None` if the variable can come through the environment, where `ps` does not show it.
    fn redact_assignment(&mut self, exact: &OsString, name: &str, value: &str, env_clears: bool) -> Option<String> {
        if value.is_empty() || what_to_keep(self.agent, name, value, self.also_kept) == Keep::Value {
            return Some(encode(exact));
        }
        self.names.push(name.to_owned());
        env_clears.then(|| format!("{}={GAP}{name}", encode(name)))
    }

    fn redact_word(&mut self, word: &str) -> String {
        let is_option_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let value = match word.split_once('=') {
            Some((option, value)) if option.starts_with("--") && is_option_name(option) => value,
            _ => word,
        };
        let option = &word[..word.len() - value.len()];
        let source = self.environment.iter().find(|(_, known)| *known == value).map(|(name, _)| name.clone());
        self.names.extend(source.clone());
        format!("{option}{GAP}{}", source.unwrap_or_default())
    }
}

impl EnvCommand {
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

/// The word as it was. `None` if it needs a variable that is not among these.
pub(super) fn fill(word: &str, variables: &BTreeMap<String, OsString>) -> Option<OsString> {
    let Some((start, name)) = word.split_once(GAP) else { return decode(word) };
    let mut filled = decode(start)?;
    filled.push(variables.get(name)?);
    Some(filled)
}

/// The word for a person to read.
pub(super) fn show(word: &str) -> String {
    match word.split_once(GAP) {
        Some((start, "")) => format!("{start}[not stored]"),
        Some((start, name)) => format!("{start}${name}"),
        None => decode(word).unwrap_or_default().to_string_lossy().into_owned(),
    }
}
