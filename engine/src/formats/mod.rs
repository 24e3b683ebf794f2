//! Reads and edits agents' logs and transcripts, through traits that each agent implements.
//!
//! | Module | Job | Trait |
//! |---|---|---|
//! | [`scan`] | Streams a log into facts about turns | [`scan::RecordParser`] |
//! | [`turns`] | Counts turns from those facts | |
//! | [`transcript`] | Reads messages, finds damage, and plans repairs | [`transcript::Format`], [`transcript::Repair`] |
//! | [`search`] | Matches words in messages, and gives the terms of an index | |
//! | [`usage`] | Counts the tokens that calls to a model have used | [`usage::Meter`] |
//! | [`writes`] | Finds the files that an agent's tools write | [`writes::WriteParser`] |
//!
//! Nothing here knows any one agent.

pub(crate) mod hash_set;
pub(crate) mod interner;
pub mod scan;
pub mod screen;
pub mod search;
mod title;
pub mod transcript;
pub mod turns;
pub mod usage;
pub mod writes;
