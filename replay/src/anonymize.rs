//! Replacing the paths and names in a corpus, so that it can be shared.
//!
//! Every string is replaced unless it is known to be harmless, so a new field is hidden until someone decides
//! otherwise.
//! Paths are replaced word by word. An agent's folder for a directory is spelled from the same words, so it still fits.

mod rewriting;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use paneward_engine::{AgentKind, Engine, SessionId, Time, agents};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::corpus::{self, Recorder};
use crate::{Entry, Error};

/// Words of a path that are kept, because the engine builds paths from them or they help a reader and reveal nothing.
const KEPT_WORDS: [&str; 6] = ["home", "projects", "sessions", "worktrees", "db", "git"];
/// The keys under which a pane is introduced. Its name is then replaced under any key.
const PANE_KEYS: [&str; 2] = ["pane", "name"];
/// The keys of session ids, holder ids and keyed digests. Such an id is then kept under any key.
const ID_KEYS: [&str; 9] =
    ["session", "sessions", "others", "parent", "ambiguous", "holder", "forgotten", "digest", "mark"];
/// The keys of messages. A message is replaced whole, even if it looks like a path or an id.
const MESSAGE_KEYS: [&str; 4] = ["reason", "warning", "failed", "lost"];

#[derive(Default)]
struct Anonymizer {
    /// The replacement for each pane name.
    panes: BTreeMap<String, String>,
    /// The ids that are kept as they are.
    ids: BTreeSet<String>,
    /// The replacement for each word of a path.
    words: BTreeMap<String, String>,
    /// The replacement for each other string.
    texts: BTreeMap<String, String>,
}

fn is_time(text: &str) -> bool {
    text.parse::<Time>().is_ok_and(|time| time.to_string() == text)
}

/// Some agents are not an [`AgentKind`]: they run in no pane, and only their file writes are read.
fn is_agent_name(text: &str) -> bool {
    text.parse::<AgentKind>().is_ok() || agents::writing_agents(&|_| None).iter().any(|agent| agent.name == text)
}

fn is_release_number(text: &str) -> bool {
    text.split('.').count() <= 3 && text.split('.').all(|part| part.parse::<u16>().is_ok())
}

/// Puts a dash for each UTF-16 unit that is not ASCII, as Claude Code does in the name of its folder.
fn to_ascii_with_dashes(text: &str) -> String {
    let mut ascii = String::new();
    for character in text.chars() {
        if character.is_ascii() {
            ascii.push(character);
        } else {
            ascii += &"-".repeat(character.len_utf16());
        }
    }
    ascii
}

impl Anonymizer {
    fn replace_word(&mut self, word: &str) -> String {
        if word.is_empty() || KEPT_WORDS.contains(&word) || word.parse::<AgentKind>().is_ok() {
            return word.into();
        }
        let next = format!("w{}", self.words.len() + 1);
        self.words.entry(word.into()).or_insert(next).clone()
    }

    /// Replaces each word of a path, and keeps the punctuation between the words.
    fn replace_path(&mut self, path: &str) -> String {
        let is_separator = |character: char| !character.is_ascii_alphanumeric();
        let mut replaced = String::new();
        for piece in to_ascii_with_dashes(path).split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            replaced += &self.replace_word(word);
            replaced += &piece[word.len()..];
        }
        replaced
    }

    /// The same text always gets the same replacement, so the engine's comparisons come out as before.
    fn replace_whole(&mut self, text: &str) -> String {
        let next = format!("text-{}", self.texts.len() + 1);
        self.texts.entry(text.into()).or_insert(next).clone()
    }

    /// The replacement for a string that is found under `key`.
    fn replace(&mut self, key: &str, text: &str) -> String {
        if text.is_empty() || is_time(text) {
            return text.into();
        }
        if MESSAGE_KEYS.contains(&key) {
            return self.replace_whole(text);
        }
        if let Some(pane) = self.panes.get(text) {
            return pane.clone();
        }
        let is_harmless = self.ids.contains(text)
            || (key == "agent" && is_agent_name(text))
            || (key == "version" && is_release_number(text));
        if is_harmless {
            text.into()
        } else if text.starts_with('/') {
            self.replace_path(text)
        } else {
            self.replace_whole(text)
        }
    }

    fn apply<T: Serialize + DeserializeOwned>(&mut self, item: &T) -> Result<T, Error> {
        rewriting::rewrite_strings(item, &mut |key, text| self.replace(key, text))
            .map_err(|error| Error::CannotAnonymize(error.to_string()))
    }

    /// Gives the panes new names that sort as the real ones do, because decisions come in the order of the names.
    fn number_panes(&mut self) {
        let digits = self.panes.len().to_string().len();
        for (index, replacement) in self.panes.values_mut().enumerate() {
            *replacement = format!("pane-{:0digits$}", index + 1);
        }
    }

    /// Notes the pane names and the ids in a value that is found under `key`.
    fn collect_names(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text) if PANE_KEYS.contains(&key) => {
                self.panes.insert(text.clone(), String::new());
            }
            Value::String(text) if ID_KEYS.contains(&key) && SessionId::parse(text).is_some() => {
                self.ids.insert(text.clone());
            }
            Value::Array(items) => {
                for item in items {
                    self.collect_names(key, item);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.collect_names(name, member);
                }
            }
            _ => {}
        }
    }
}

/// Writes an anonymized copy of the corpus to `out`, with the decisions that the engine makes of the copy.
pub fn anonymize(directory: &Utf8Path, out: &Utf8Path) -> Result<(), Error> {
    let mut anonymizer = Anonymizer::default();
    corpus::entries(directory, &mut |entry| {
        match entry {
            Entry::State(state) => anonymizer.collect_names("", &json!(state)),
            Entry::Step(event, _) => anonymizer.collect_names("", &json!(event)),
            Entry::Note(_) | Entry::Fault(_) => {}
        }
        Ok(())
    })?;
    anonymizer.number_panes();

    let mut recorder = Recorder::create(out, Engine::default())?;
    corpus::entries(directory, &mut |entry| match entry {
        Entry::State(state) => recorder.restart(anonymizer.apply(&*state)?),
        Entry::Step(event, _) => recorder.step(anonymizer.apply(&event)?),
        Entry::Note(_) | Entry::Fault(_) => Ok(()),
    })?;
    recorder.finish()
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Unforeseen {
        Plain,
        Wrapped(String),
        Pair(String, u8),
        Fields { at: Time, note: Option<String>, by_name: BTreeMap<String, u8>, by_number: BTreeMap<u64, String> },
    }

    #[test]
    fn text_in_a_type_that_was_never_listed_is_replaced_and_its_shape_is_kept() {
        let fields = Unforeseen::Fields {
            at: Time(0),
            note: Some("plain".into()),
            by_name: [("token".into(), 1)].into(),
            by_number: [(7, "/home/acme".into())].into(),
        };
        let items =
            vec![Unforeseen::Plain, Unforeseen::Wrapped("p@$$".into()), Unforeseen::Pair("p@$$".into(), 2), fields];
        let fields = json!({
            "at": "1970-01-01T00:00:00.000Z", "by_name": {"text-2": 1}, "by_number": {"7": "/home/w1"}, "note": "text-3"
        });
        assert_eq!(
            json!(Anonymizer::default().apply(&items).unwrap()),
            json!(["plain", {"wrapped": "text-1"}, {"pair": ["text-1", 2]}, {"fields": fields}])
        );
    }
}
