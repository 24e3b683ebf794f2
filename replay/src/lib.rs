//! The record of a run: the journal, corpora exported from it, replaying either, and simulated runs.
//!
//! This crate is internal to paneward and has no stable API.

pub mod anonymize;
mod causes;
pub mod command;
pub mod corpus;
mod entry;
mod error;
pub mod explain;
pub mod fast_event_parser;
mod invariants;
pub mod journal;
mod lines;
mod minimize;
mod narration;
mod page;
mod playback;
pub mod races;
mod recent;
pub mod record;
pub mod shrink;
pub mod simulator;
pub mod snapshot;
mod source;
mod story;
pub mod text;
mod what_if;
mod when;

pub use entry::Entry;
pub use error::Error;
pub use source::Source;
pub use when::When;
