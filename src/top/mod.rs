//! `paneward top`: every pane, live.
//!
//! `model` holds what is shown, `keys` changes it, and `drawing` shows it. `event_loop` runs the three, and leaves
//! whatever may block to the threads of `captions`, `preview` and `jobs`. `fleet/` is the whole of `top --fleet`.

mod captions;
mod drawing;
mod event_loop;
pub mod fleet;
mod help;
mod jobs;
mod keys;
mod model;
mod preview;
mod rows;
mod timeline;
mod waker;

pub use event_loop::run;
