//! Helpers for files and text that know nothing of panes or agents.
//!
//! This crate is internal to paneward and has no stable API.

mod chunk;
pub mod files;
pub mod text;

pub use chunk::Chunk;
