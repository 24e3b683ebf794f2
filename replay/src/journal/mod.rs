//! The journal: every input and the decisions made from it, in append-only files called segments.
//!
//! A segment is a header followed by frames. The first frame is the *baseline*, which holds the engine's whole state.
//! Each later frame is one *step*: an event and its decisions. Every frame ends with a *link*, a hash of the frame and
//! of the link before it, so damage and missing segments are detected. `docs/formats.md` describes the bytes.

mod checkpoint;
mod codec;
mod counters;
mod fixed_file;
mod limits;
mod lines;
mod reader;
mod recovery;
mod reserve;
mod retention;
mod scrub;
mod segments;
mod writer;

pub use codec::VERSION;
pub use limits::Limits;
pub use lines::{DecisionLine, DecisionLines};
pub(crate) use reader::entries_until;
pub use reader::{decisions, entries};
pub use writer::{Journal, Opened};
