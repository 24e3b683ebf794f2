//! Counts the turns in a log, from the facts that its records state.

mod counter;
mod list;

pub(crate) use counter::{Counter, Edge};
pub use list::{Turn, TurnList};
