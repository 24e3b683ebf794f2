//! Looks for races: delays one event at a time, and reports the smallest delays that change an outcome.

mod command;
mod outcomes;
mod search;

pub use command::{Options, run};
pub use search::{Finding, Report, Search};
