//! `paneward find --pick`: a list of conversations that narrows as the user types.
//!
//! `event_loop` takes the keys and has `drawing` show the `model`. Each search and each preview is a job of `workers`.

mod drawing;
mod event_loop;
mod model;
mod workers;

pub use event_loop::run;
