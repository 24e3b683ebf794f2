//! The names of a corpus's files, and the lines of `events.jsonl`.

use paneward_engine::{Engine, Event, Input, Time};
use serde::{Deserialize, Serialize};

use crate::lines::Origin;
use crate::{Entry, Error};

pub const VERSION: u32 = 1;
pub const EVENTS: &str = "events.jsonl";
pub const DECISIONS: &str = "decisions.jsonl";
pub(super) const NO_HEADER: &str = r#"a corpus starts with a line such as {"corpus":1}"#;

/// The line that starts a corpus, and that marks each later restart of the engine.
#[derive(Serialize)]
pub(super) struct Header<'a> {
    corpus: u32,
    #[serde(skip_serializing_if = "is_blank")]
    state: &'a Engine,
}

impl<'a> Header<'a> {
    pub(super) fn new(state: &'a Engine) -> Self {
        Self { corpus: VERSION, state }
    }
}

fn is_blank(state: &&Engine) -> bool {
    **state == Engine::default()
}

/// Any line of `events.jsonl`: a header, an event or a note.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    corpus: Option<u32>,
    state: Option<Box<Engine>>,
    at: Option<Time>,
    input: Option<Input>,
    note: Option<String>,
}

impl Line {
    pub(super) fn into_entry(self, is_first: bool, origin: &Origin) -> Result<Entry, Error> {
        match self {
            Self { corpus: Some(version), .. } if version > VERSION => {
                Err(Error::TooNew { path: origin.path.to_owned(), version })
            }
            Self { corpus: Some(_), state, at: None, input: None, .. } => Ok(Entry::State(state.unwrap_or_default())),
            _ if is_first => Err(origin.malformed(NO_HEADER)),
            Self { at: Some(at), input: Some(input), corpus: None, state: None, note: None } => {
                Ok(Entry::Step(Event { at, input }, Vec::new()))
            }
            Self { note: Some(note), at: None, input: None, state: None, .. } => Ok(Entry::Note(note)),
            _ => Err(origin.malformed("a line has either `at` and `input`, or `note`, or `corpus`")),
        }
    }
}
