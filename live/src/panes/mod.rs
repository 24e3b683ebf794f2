//! What a user does to panes by name: starting, attaching, reading, pressing keys in, binding and closing them.

mod attaching;
mod binding;
mod closing;
mod pressing;
mod reading;
mod renaming;
mod sessions;
mod starting;
mod unanswered;
mod visiting;

pub use attaching::{AttachError, Visit, attach};
pub use binding::bind;
pub use closing::{StuckPane, close};
pub use pressing::press_keys;
pub use reading::{PaneScreen, read_screen};
pub use renaming::rename;
pub use sessions::session_named;
pub use starting::{Started, start};
pub use visiting::visit;

pub use crate::screen_text::Styles;
