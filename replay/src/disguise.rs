//! Replacing the paths and names in a corpus, so that it can be shared.
//!
//! Paths are replaced word by word. An agent's folder for a directory is spelled from the same words, so it still fits.

use std::collections::BTreeMap;

use camino::Utf8Path;
use paneward_engine::{AgentKind, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::corpus::{self, Recorder};
use crate::{Entry, Error};

/// The engine spells these itself, or they help a reader and tell nothing.
const KEPT_WORDS: [&str; 5] = ["home", "projects", "sessions", "db", "git"];
/// The keys under which panes are named.
const PANE_KEYS: [&str; 10] =
    ["pane", "panes", "name", "with", "owner", "members", "armed", "parents", "timers", "held_by"];
const NAME_KEYS: [&str; 3] = ["branch", "missing_program", "missing_secrets"];

#[derive(Default)]
struct Disguise {
    panes: BTreeMap<String, String>,
    words: BTreeMap<String, String>,
}

impl Disguise {
    fn word(&mut self, word: &str) -> String {
        if word.is_empty() || KEPT_WORDS.contains(&word) || word.parse::<AgentKind>().is_ok() {
            return word.into();
        }
        let next = format!("w{}", self.words.len() + 1);
        self.words.entry(word.into()).or_insert(next).clone()
    }

    /// What is not ASCII becomes dashes, as it does in the name of Claude Code's folder.
    fn words(&mut self, text: &str) -> String {
        let ascii: String = text
            .encode_utf16()
            .map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii).map_or('-', char::from))
            .collect();
        let pieces = ascii.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).map(|piece| {
            let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            self.word(word) + &piece[word.len()..]
        });
        pieces.collect()
    }

    fn text(&mut self, key: &str, text: &str) -> String {
        if let Some(pane) = self.panes.get(text).filter(|_| PANE_KEYS.contains(&key)) {
            return pane.clone();
        }
        if NAME_KEYS.contains(&key) || text.starts_with('/') {
            return self.words(text);
        }
        // In a message, all from its first path or pane on.
        let named = self.panes.keys().filter_map(|pane| Some(text.find(&format!(" {pane} "))? + 1));
        let (plain, private) = text.split_at(named.chain(text.find('/')).min().unwrap_or(text.len()));
        plain.to_owned() + &self.words(private)
    }

    fn value(&mut self, key: &str, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(key, &text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(key, item)).collect(),
            Value::Object(members) => {
                let is_keyed_by_pane = key == "panes" && members.values().all(|pane| pane.get("intake").is_some());
                let member = |(name, value): (String, Value)| {
                    let value = self.value(if is_keyed_by_pane { "" } else { &name }, value);
                    (self.text(if is_keyed_by_pane { key } else { "" }, &name), value)
                };
                Value::Object(members.into_iter().map(member).collect())
            }
            other => other,
        }
    }

    fn apply<T: Serialize + DeserializeOwned>(&mut self, item: &T) -> Result<T, Error> {
        serde_json::from_value(self.value("", json!(item))).map_err(|error| Error::CannotDisguise(error.to_string()))
    }

    fn note_panes(&mut self, value: &Value) {
        let members = value.as_object().into_iter().flatten();
        for (key, value) in members.chain(value.as_array().into_iter().flatten().filter_map(Value::as_object).flatten())
        {
            match value.as_str() {
                Some(name) if key == "pane" || key == "name" => drop(self.panes.insert(name.into(), String::new())),
                _ => self.note_panes(value),
            }
        }
    }
}

/// Writes the corpus anew, with what the engine decides of it then.
pub fn disguise(directory: &Utf8Path, out: &Utf8Path) -> Result<(), Error> {
    let mut disguise = Disguise::default();
    corpus::entries(directory, &mut |entry| {
        match entry {
            Entry::State(state) => disguise.note_panes(&json!(state)),
            Entry::Step(event, _) => disguise.note_panes(&json!(event)),
            Entry::Note(_) | Entry::Fault(_) => {}
        }
        Ok(())
    })?;
    // Panes keep their order, which is the order of their decisions.
    let digits = disguise.panes.len().to_string().len();
    disguise.panes.values_mut().zip(1..).for_each(|(name, number)| *name = format!("pane-{number:0digits$}"));

    let mut recorder = Recorder::create(out, Engine::default())?;
    corpus::entries(directory, &mut |entry| match entry {
        Entry::State(state) => recorder.take(Entry::State(disguise.apply(&state)?)),
        Entry::Step(event, _) => recorder.step(disguise.apply(&event)?),
        Entry::Note(_) | Entry::Fault(_) => Ok(()),
    })?;
    recorder.finish()
}
