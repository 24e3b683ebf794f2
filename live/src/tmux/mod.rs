//! tmux as the host of panes.
//!
//! [`adopt`] installs hooks in a tmux server, which run [`layout_changed`] whenever its layout changes. That saves the
//! layout, and pipes each pane's output to a watcher of its own ([`watch`]). A watcher reports each agent that it finds
//! as a holder would. After an outage, [`rebuild`] makes the saved layout again.

mod activity;
mod admission;
mod adoption;
mod arrangement;
mod cells;
mod ended_agents;
mod hooks;
mod layout;
mod layout_files;
mod layout_saving;
mod location;
mod names;
mod pane_names;
mod places;
mod rebuilding;
pub(crate) mod seats;
mod server;
mod ssh_links;
mod status_options;
mod target;
mod version;
mod watched_agent;
mod watcher;
mod window_builder;
mod window_matching;

pub use adoption::{Adopted, adopt, adopted_servers, unseen_agents};
pub use hooks::layout_changed;
pub use location::TmuxLocation;
pub use places::{attach_in_new_window, switch_to};
pub(crate) use places::{places, show_name};
pub(crate) use rebuilding::rebuild;
pub use server::Server;
pub(crate) use status_options::StatusOptions;
pub(crate) use target::TmuxTarget;
pub(crate) use version::{TESTED_VERSIONS, Version};
pub use watcher::watch;
