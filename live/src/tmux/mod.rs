//! tmux as the host of panes.
//!
//! Hooks run [`layout_changed`] whenever the layout changes. That saves the layout, and pipes each pane's output to a
//! watcher of its own, which plays the holder for any agent that it finds there.

mod activity;
mod adoption;
mod badge;
mod layout;
mod names;
mod rebuilding;
mod remembering;
mod server;
mod tenant;
mod watcher;

pub use adoption::{Adopted, adopt, adopted_servers, layout_changed, unseen_agents};
pub(crate) use badge::Badge;
pub use layout::Seat;
pub(crate) use rebuilding::{Passenger, rebuild};
pub use server::Server;
pub use watcher::watch;
