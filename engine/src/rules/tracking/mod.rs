//! Which session a pane is in, and which turns it has there. The two are one algorithm: turns are the evidence for a
//! binding, and a binding says whose turns they are.
//!
//! A pane is never knowingly bound to a wrong session. Saying "unknown" is always allowed.
//!
//! The modules are in layers, and none calls one in a later group.

// Building blocks.
pub(crate) mod folders;
mod matching;
mod reasons;
mod signal;

// Changing a binding in place, and weighing turns against it.
pub(crate) mod bindings;
mod cuts;
pub(crate) mod launch;
mod second_writer;
mod sent_turns;

// Following the turns of a bound session.
mod attribution;
mod continuation;
pub(crate) mod turns;

// Making a binding, and taking the inputs that lead to one.
pub(crate) mod binder;
mod candidates;
pub(crate) mod keys;
pub(crate) mod log_reads;

// The three ways to find a pane's session.
mod births;
pub(crate) mod claims;
mod inference;
pub(crate) mod locks;
pub(crate) mod switching;

// Running all of this on a pane.
mod advance;
pub(crate) mod silence;

// Looking on.
mod standings;

pub(crate) use advance::advance;
pub(crate) use candidates::{has_busy_candidate, has_busy_newborn, may_have_begun_unseen};
pub(crate) use continuation::copy_due;
pub(crate) use inference::leave_scores_behind;
pub(crate) use second_writer::status_due;
pub(crate) use standings::standings;
