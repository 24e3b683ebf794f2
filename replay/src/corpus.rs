//! A corpus: a recording as two JSONL files that a person can read, edit and review in a diff.
//!
//! `events.jsonl` holds a header with the starting state, and then events and notes. `decisions.jsonl` holds what the
//! engine decides of them.

mod export;
mod format;
mod reading;
mod writing;

pub use export::{Exported, export};
pub use format::{DECISIONS, EVENTS, VERSION};
pub use reading::{Decisions, decisions, entries};
pub(crate) use writing::JsonLinesFile;
pub use writing::Recorder;
