//! A holder: the process that owns one pane's PTY and program.
//!
//! A holder passes bytes through untouched, and outlives both the user's terminal and the daemon. Once it relays,
//! typing waits neither for the daemon nor for the disk.
//!
//! [`start`] runs in the process that wants a pane, and spawns the holder. [`run`] is the holder's main function.

mod multiplexer;
mod process;
mod relay;
pub(crate) mod screen;
mod spec;
mod starting;

pub use process::run;
pub use spec::Spec;
pub use starting::start;
pub(crate) use starting::{start_again, start_in};
