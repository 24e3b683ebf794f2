//! `paneward top --fleet`: the panes of every machine, live.
//!
//! `model` holds what is shown, `keys` changes it, and `drawing` shows it. `event_loop` runs the three, and leaves what
//! is asked of other machines to the threads of `jobs`. A screen is read only on request, as that is a use of control.

mod drawing;
mod event_loop;
mod jobs;
mod keys;
mod model;

pub use event_loop::run;
