//! The journal: every input and the decisions made from it, in append-only segments.
//! `docs/formats.md` describes the bytes.

mod checkpoint;
mod codec;
mod counters;
mod fixed_file;
mod reader;
mod recovery;
mod reserve;
mod retention;
mod scrub;
mod writer;

pub use codec::VERSION;
pub use reader::{decisions, entries};
pub use writer::{Journal, Limits, Opened};
