//! Reading file writes from agents' logs, and keeping the pairs that the engine finds.
//!
//! A *pair* is two sessions that wrote the same file at about the same time, and so may be one piece of work.

mod cursor;
mod database_writes;
mod git;
mod log_writes;
mod sources;
mod store;
mod write_reader;

pub(crate) use cursor::ReadOutcome;
pub use git::locate;
pub use sources::own_homes;
pub(crate) use sources::{Source, logs_of, sources_of};
pub use store::{Label, Pair, Store};
pub(crate) use write_reader::SourceReader;
