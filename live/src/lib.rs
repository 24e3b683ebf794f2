//! Every touch of the running system: pane holders, the daemon, and the agents' stores.
//! Facts are gathered here; what they mean is the engine's business.
//!
//! This crate is internal to paneward and has no stable API.

mod alerts;
pub mod attach;
pub mod checkup;
pub mod client;
mod clock;
mod closed_launches;
pub mod config;
pub mod daemon;
mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod holder;
mod holder_dir;
pub mod host;
pub mod launch;
pub mod ledger;
pub mod links;
mod linux;
pub mod lookon;
pub mod plugins;
pub mod protocol;
mod reader;
pub mod restore;
mod rivals;
pub mod service;
mod sighting;
mod state_dir;
pub mod stores;
pub mod tmux;
pub mod transcripts;

pub use clock::wall_time;
pub use error::Error;
pub use state_dir::{StateDir, new_ticket};
