//! The record of a run: the journal, corpora exported from it, replaying either, and simulated runs.
//!
//! This crate is internal to paneward and has no stable API.

pub mod anonymize;
pub mod command;
pub mod corpus;
mod entry;
mod error;
pub mod fast_event_parser;
mod invariants;
pub mod journal;
mod lines;
mod player;
pub mod shrink;
pub mod simulator;
pub mod snapshot;
pub mod text;

pub use entry::Entry;
pub use error::Error;
