//! `paneward top`: every pane, live.
//!
//! `model` holds what is shown, `keys` changes it, and `drawing` shows it. `event_loop` runs the three, and leaves
//! whatever may block to the threads of `captions` and `jobs`.

mod captions;
mod drawing;
mod event_loop;
mod jobs;
mod keys;
mod model;
mod rows;
mod timeline;

pub use event_loop::run;
