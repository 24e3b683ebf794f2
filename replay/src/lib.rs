//! The record of a run: the journal, corpora exported from it, and replaying either.
//!
//! This crate is internal to paneward and has no stable API.

pub mod command;
pub mod corpus;
mod error;
pub mod files;
pub mod journal;
mod player;
pub mod snapshot;
pub mod words;

pub use error::Error;
pub use player::{Difference, Entry, Played, Player};
