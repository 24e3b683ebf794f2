//! The record of a run: the journal, corpora exported from it, replaying either, and simulated runs.
//!
//! This crate is internal to paneward and has no stable API.

mod chunk;
pub mod command;
pub mod corpus;
pub mod disguise;
mod error;
pub mod files;
mod invariants;
pub mod journal;
mod lines;
mod player;
pub mod shrink;
pub mod simulator;
pub mod snapshot;
pub mod verbatim;
pub mod words;

pub use chunk::Chunk;
pub use error::Error;
pub use player::Entry;
use player::{Difference, Played, Player};
