//! Reading file writes from agents' logs, and keeping the pairs that the engine finds.

mod git;
mod sources;
mod store;
mod write_reader;

pub use git::locate;
pub use sources::own_homes;
pub(crate) use sources::{Source, logs_of, sources_of};
pub use store::{Label, Pair, Store};
pub(crate) use write_reader::{ReadOutcome, SourceReader};
