//! Tracks the turns of each pane, from the turns that are counted in its log.

mod attribution;
mod signal;
mod tracking;

pub(crate) use tracking::OpenTurn;
