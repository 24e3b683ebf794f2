//! What a user does to panes by name: starting, attaching, binding and closing them.

mod attaching;
mod binding;
mod closing;
mod starting;

pub use attaching::{AttachError, Visit, attach};
pub use binding::bind;
pub use closing::{StuckPane, close};
pub use starting::{Started, start};
