//! Reads JSON lines: [`Lines`] splits a stream, [`Tape`] checks and indexes one line without copying it, and [`Json`]
//! looks up its values.
//!
//! Unlike serde_json, the parser accepts all that the grammar allows (lone surrogates, `1e999`, deep nesting, repeated
//! keys), so that a record which its agent can read is never called damaged.

mod document;
mod lines;
mod strings;
mod tape;
mod value;

pub use document::DocumentLines;
pub use lines::{Line, Lines, MAX_LINE_BYTES, without_bom};
pub(crate) use strings::closing_quote;
pub use tape::Tape;
pub use value::Json;
