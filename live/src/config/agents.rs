//! The tables `[agents.NAME]`, each of which defines a custom agent.

use std::collections::BTreeMap;

use paneward_engine::agents::custom::{Definition, SESSION_PLACEHOLDER};
use paneward_engine::agents::wrappers::is_shell;
use paneward_engine::agents::{is_launcher, recognize_file};
use paneward_engine::{AgentKind, CustomName};
use serde::{Deserialize, Deserializer, de};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name(AgentKind);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(deserialize_with = "program")]
    program: String,
    resume: Option<Vec<Form>>,
    #[serde(default, deserialize_with = "transcript")]
    transcript: Option<String>,
}

/// A text that may have the placeholder for a session's id.
struct Form(String);

fn expected<E: de::Error>(what: &str) -> E {
    E::invalid_value(de::Unexpected::Other("text"), &what)
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match AgentKind::named(&String::deserialize(deserializer)?) {
            Some(kind) if kind.is_custom() => Ok(Self(kind)),
            Some(_) => Err(expected("a name that no built-in agent has")),
            None => Err(expected(CustomName::RULE)),
        }
    }
}

impl<'de> Deserialize<'de> for Form {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let rest = text.replacen(SESSION_PLACEHOLDER, "", 1);
        let is_placeholder = |after_brace: &str| {
            after_brace.split_once('}').is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
        };
        if rest.split('{').skip(1).any(is_placeholder) {
            return Err(expected("no placeholder but one {session}"));
        }
        if text.contains(char::is_control) {
            return Err(expected("no control character"));
        }
        Ok(Self(text))
    }
}

fn program<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let program = String::deserialize(deserializer)?;
    let file = program.rsplit('/').next().unwrap_or_default();
    if file.is_empty() || file.starts_with('-') || file.contains(char::is_whitespace) {
        return Err(expected("the name of one program, without arguments"));
    }
    if is_shell(&program) || is_launcher(&program) {
        return Err(expected("the agent's own program or script, and not what runs that"));
    }
    if recognize_file(&program).is_some() {
        return Err(expected("a program that is no built-in agent"));
    }
    Ok(program)
}

fn transcript<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let Form(path) = Form::deserialize(deserializer)?;
    if path.is_empty() || path.ends_with('/') || (path.starts_with('~') && !path.starts_with("~/")) {
        return Err(expected("a file's path that is absolute, relative, or starts with ~/"));
    }
    Ok(Some(path))
}

pub(super) fn definitions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Definition>, D::Error> {
    let mut definitions: Vec<Definition> = Vec::new();
    for (Name(kind), table) in BTreeMap::<Name, Table>::deserialize(deserializer)? {
        if definitions.iter().any(|earlier| earlier.is_program(&table.program)) {
            return Err(expected(&format!("a program for {kind} that no other agent has")));
        }
        let resume = table.resume.map(|forms| forms.into_iter().map(|form| form.0).collect());
        definitions.push(Definition { kind, program: table.program, resume, transcript: table.transcript });
    }
    Ok(definitions)
}
