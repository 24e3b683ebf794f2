//! The bridge: the one process of a machine that stays connected to the fleet's server. The daemon starts it.
//!
//! `process` runs these side by side on one thread, and `shared` has what they have in common:
//!
//! - `summaries` holds the machine's name, and publishes its panes.
//! - `decisions` publishes the journal, and then each new decision.
//! - `requests` gives other machines' requests to the gate, and `jobs` runs those that it lets through.
//!
//! `feeds` has the two threads that read from the daemon and the journal. The daemon never waits for either.

mod decisions;
mod feeds;
mod jobs;
mod process;
mod requests;
mod shared;
mod summaries;

pub use process::run;
