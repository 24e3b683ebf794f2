//! Turns: counting them in a log, and tracking them in a pane.

mod attribution;
mod counter;
mod list;
mod signal;
mod tracking;

pub(crate) use counter::{Counter, Edge, version_number};
pub use counter::{Fact, Prompt};
pub use list::{Turn, TurnList};
pub(crate) use tracking::OpenTurn;
