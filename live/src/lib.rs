//! Every touch of the running system: pane holders, the daemon, and the agents' stores.
//! Facts are gathered here; what they mean is the engine's business.
//!
//! This crate is internal to paneward and has no stable API.

mod alerts;
pub mod attach;
pub mod client;
mod clock;
mod closed_launches;
pub mod completeness;
pub mod config;
pub mod copies;
mod custom_agents;
pub mod daemon;
pub mod dialogs;
pub mod doctor;
mod error;
pub mod fleet;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod history;
pub mod holder;
pub mod host;
mod key_names;
mod last_proofs;
pub mod launch;
pub mod ledger;
pub mod links;
mod pane_link;
mod pane_status;
pub mod panes;
pub mod parking;
pub mod plugins;
mod process;
pub mod protocol;
mod reader;
pub mod recording;
pub mod replies;
pub mod reporting;
pub mod restore;
mod rivals;
mod saved_screen;
mod screen_text;
pub mod scripting;
pub mod search;
pub mod service;
pub mod shell_functions;
pub mod snapshots;
mod ssh_agent;
mod state_dir;
pub mod stores;
pub mod subscription;
pub mod suggestions;
mod sys;
pub mod tmux;
pub mod transcripts;

pub use clock::wall_time;
pub use error::{DaemonError, Error, RestoreError};
pub use pane_status::PaneStatus;
pub use state_dir::StateDir;
pub use sys::own_program;
