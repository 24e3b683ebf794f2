//! tmux as the host of panes.
//!
//! Hooks run [`layout_changed`] whenever the layout changes. That saves the layout, and pipes each pane's output to a
//! watcher of its own, which plays the holder for any agent that it finds there.

mod activity;
mod adoption;
mod layout;
mod layout_saving;
mod names;
mod rebuilding;
mod server;
mod status_options;
mod watched_agent;
mod watcher;

pub use adoption::{Adopted, adopt, adopted_servers, layout_changed, unseen_agents};
pub use layout::TmuxLocation;
pub(crate) use rebuilding::{TmuxTarget, rebuild};
pub use server::Server;
pub(crate) use status_options::StatusOptions;
pub use watcher::watch;
