//! Replacing the paths and names in a corpus, so that it can be shared.
//!
//! Every string is replaced unless it is known to be harmless, so a new field is hidden until someone decides otherwise.
//! Paths are replaced word by word. An agent's folder for a directory is spelled from the same words, so it still fits.

mod rewriting;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use paneward_engine::{AgentKind, Engine, SessionId, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::corpus::{self, Recorder};
use crate::{Entry, Error};

/// The engine spells these itself, or they help a reader and tell nothing.
const KEPT_WORDS: [&str; 5] = ["home", "projects", "sessions", "db", "git"];
/// The keys under which a pane is introduced. Its name is then replaced under any key.
const PANE_KEYS: [&str; 2] = ["pane", "name"];
/// The keys of conversation ids, holder ids and keyed digests. Such an id is then kept under any key.
const ID_KEYS: [&str; 9] =
    ["session", "sessions", "others", "parent", "ambiguous", "holder", "forgotten", "digest", "mark"];
/// The keys of messages. One is replaced whole, even if it looks like a path or an id.
const MESSAGE_KEYS: [&str; 4] = ["reason", "warning", "failed", "lost"];

#[derive(Default)]
struct Anonymizer {
    panes: BTreeMap<String, String>,
    ids: BTreeSet<String>,
    words: BTreeMap<String, String>,
    texts: BTreeMap<String, String>,
}

fn is_time(text: &str) -> bool {
    text.parse::<Time>().is_ok_and(|time| time.to_string() == text)
}

fn is_release_number(text: &str) -> bool {
    text.split('.').count() <= 3 && text.split('.').all(|part| part.parse::<u16>().is_ok())
}

impl Anonymizer {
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

    /// The same text always gets the same stand-in, so the engine's comparisons come out as before.
    fn whole_text(&mut self, text: &str) -> String {
        let next = format!("text-{}", self.texts.len() + 1);
        self.texts.entry(text.into()).or_insert(next).clone()
    }

    fn text(&mut self, key: &str, text: &str) -> String {
        if text.is_empty() || is_time(text) {
            return text.into();
        }
        if MESSAGE_KEYS.contains(&key) {
            return self.whole_text(text);
        }
        if let Some(pane) = self.panes.get(text) {
            return pane.clone();
        }
        let is_harmless = self.ids.contains(text)
            || key == "agent" && (text.parse::<AgentKind>().is_ok() || is_writing_agent(text))
            || key == "version" && is_release_number(text);
        if is_harmless {
            text.into()
        } else if text.starts_with('/') {
            self.words(text)
        } else {
            self.whole_text(text)
        }
    }

    fn apply<T: Serialize + DeserializeOwned>(&mut self, item: &T) -> Result<T, Error> {
        rewriting::rewrite_strings(item, &mut |key, text| self.text(key, text))
            .map_err(|error| Error::CannotAnonymize(error.to_string()))
    }

    /// Notes the pane names and the ids in a value that is found under `key`.
    fn survey(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text) if PANE_KEYS.contains(&key) => {
                self.panes.insert(text.clone(), String::new());
            }
            Value::String(text) if ID_KEYS.contains(&key) && SessionId::parse(text).is_some() => {
                self.ids.insert(text.clone());
            }
            Value::Array(items) => {
                for item in items {
                    self.survey(key, item);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.survey(name, member);
                }
            }
            _ => {}
        }
    }
}

/// Writes the corpus anew, with what the engine decides of it then.
pub fn anonymize(directory: &Utf8Path, out: &Utf8Path) -> Result<(), Error> {
    let mut anonymizer = Anonymizer::default();
    corpus::entries(directory, &mut |entry| {
        match entry {
            Entry::State(state) => anonymizer.survey("", &json!(state)),
            Entry::Step(event, _) => anonymizer.survey("", &json!(event)),
            Entry::Note(_) | Entry::Fault(_) => {}
        }
        Ok(())
    })?;
    // Panes keep their order, which is the order of their decisions.
    let digits = anonymizer.panes.len().to_string().len();
    anonymizer.panes.values_mut().zip(1..).for_each(|(name, number)| *name = format!("pane-{number:0digits$}"));

    let mut recorder = Recorder::create(out, Engine::default())?;
    corpus::entries(directory, &mut |entry| match entry {
        Entry::State(state) => recorder.take(Entry::State(anonymizer.apply(&state)?)),
        Entry::Step(event, _) => recorder.step(anonymizer.apply(&event)?),
        Entry::Note(_) | Entry::Fault(_) => Ok(()),
    })?;
    recorder.finish()
}

fn is_writing_agent(name: &str) -> bool {
    paneward_engine::agents::writing_agents(&|_| None).iter().any(|agent| agent.name == name)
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
