//! Reads and edits agents' logs and transcripts, through traits that each agent implements.
//!
//! Nothing here knows any one agent.

pub(crate) mod interner;
pub mod scan;
pub mod transcript;
pub(crate) mod turns;
pub(crate) mod writes;
