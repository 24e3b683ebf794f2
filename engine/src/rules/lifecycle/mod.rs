//! Panes start and end, and agents come and go in them.
//!
//! A host's report is first put in its pane's inbox (`intake`). `advance` then applies the reports one by one
//! (`reports`), and stops whenever a log must be read before the next.

mod advance;
mod arrival;
pub(crate) mod closing;
pub(crate) mod departure;
pub(crate) mod intake;
mod quitting;
mod reports;
mod retirement;
pub(crate) mod rival_search;

pub(crate) use advance::advance;
