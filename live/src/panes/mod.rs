//! What a user does to panes by name: starting, attaching, binding, closing, and looking up their decisions.

mod attaching;
mod binding;
mod closing;
mod decisions;
mod starting;

pub use attaching::{AttachError, Visit, attach};
pub use binding::bind;
pub use closing::{StuckPane, close};
pub use decisions::{RecentDecisions, recent_decisions};
pub use starting::{Started, start};
