//! A corpus: a recording as two JSONL files that a person can read, edit and review in a diff.
//!
//! `events.jsonl` holds a header with the starting state, and then events and notes. `decisions.jsonl` holds what the
//! engine decides of them.

mod export;
mod format;
mod reading;
mod writing;

pub use export::Exported;
pub(crate) use export::Exporter;
pub use format::{DECISIONS, EVENTS, VERSION};
pub(crate) use format::{Gap, Header, schema};
pub(crate) use reading::numbered_entries;
pub use reading::{Decisions, decisions, entries};
pub use writing::Recorder;
pub(crate) use writing::{CorpusFiles, JsonLinesFile, name_present_rules};
