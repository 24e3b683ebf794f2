//! Streams an agent's JSONL log into facts, in constant memory however long a line is.
//!
//! An agent names the few `fields` that it needs. The `walker` picks those out of each line and skips the rest. The
//! [`Scanner`] splits the log into lines, and hands each record's fields to the agent's [`RecordParser`].

mod fields;
mod parser;
mod scanner;
mod walker;

pub(crate) use fields::record_fields;
pub use fields::{Field, Fields, Shape, Slot};
pub(crate) use parser::PromptText;
pub use parser::{Context, Previous, RecordParser};
pub use scanner::Scanner;
