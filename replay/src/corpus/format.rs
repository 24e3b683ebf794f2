//! The names of a corpus's files, and the lines of `events.jsonl`.

use paneward_engine::{Engine, Event, Input, Time};
use serde::{Deserialize, Serialize};

use crate::lines::Origin;
use crate::{Entry, Error};

/// Version 2 adds `rules` to a header, and the line for a gap.
pub const VERSION: u32 = 2;
pub const EVENTS: &str = "events.jsonl";
pub const DECISIONS: &str = "decisions.jsonl";
pub(super) const NO_HEADER: &str = r#"a corpus starts with a line such as {"corpus":2}"#;

/// The line that starts a corpus, and that marks each later restart of the engine.
#[derive(Serialize)]
pub(crate) struct Header<'a> {
    corpus: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<u32>,
    #[serde(skip_serializing_if = "is_blank")]
    state: &'a Engine,
}

impl<'a> Header<'a> {
    pub(crate) fn new(state: &'a Engine, rules: Option<u32>) -> Self {
        Self { corpus: VERSION, rules, state }
    }
}

#[derive(Serialize)]
pub(super) struct Note {
    pub note: String,
}

/// The line that stands where the journal could not be read.
#[derive(Serialize)]
pub(crate) struct Gap {
    pub gap: String,
}

fn is_blank(state: &&Engine) -> bool {
    **state == Engine::default()
}

/// Any line of `events.jsonl`: a header, an event, a note or a gap.
#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(title = "A line of a paneward corpus's events", extend("oneOf" = [
    {"required": ["corpus"]}, {"required": ["at", "input"]}, {"required": ["note"]}, {"required": ["gap"]}
]))]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    /// The format's version. The first line has this, and so has each at which the engine starts again.
    corpus: Option<u32>,
    /// The version of the rules that the decisions were made under.
    pub(super) rules: Option<u32>,
    /// The engine's state, as paneward wrote it.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    state: Option<Box<Engine>>,
    /// When the engine got the input.
    at: Option<Time>,
    input: Option<Input>,
    /// Narration for the story.
    note: Option<String>,
    /// Why events are missing here.
    gap: Option<String>,
}

/// The JSON Schema of a line of `events.jsonl`.
pub(crate) fn schema() -> String {
    paneward_support::text::to_pretty_json(&schemars::schema_for!(Line))
}

impl Line {
    pub(super) fn into_entry(self, is_first: bool, origin: &Origin) -> Result<Entry, Error> {
        match self {
            Self { corpus: Some(version), .. } if version > VERSION => {
                Err(Error::TooNew { path: origin.path.to_owned(), version })
            }
            Self { corpus: Some(_), state, at: None, input: None, .. } => Ok(Entry::State(state.unwrap_or_default())),
            _ if is_first => Err(origin.malformed(NO_HEADER)),
            Self {
                at: Some(at),
                input: Some(input),
                corpus: None,
                state: None,
                note: None,
                gap: None,
                rules: None,
            } => Ok(Entry::Step(Event { at, input }, Vec::new())),
            Self { note: Some(note), at: None, input: None, state: None, .. } => Ok(Entry::Note(note)),
            Self { gap: Some(gap), at: None, input: None, state: None, .. } => Ok(Entry::Fault(gap)),
            _ => Err(origin.malformed("a line has either `at` and `input`, or `note`, `gap` or `corpus`")),
        }
    }
}
