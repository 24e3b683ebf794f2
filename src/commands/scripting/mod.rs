//! `paneward send`, `wait` and `reply`.

mod failure;
mod reply;
mod send;
mod wait;

pub use reply::reply;
pub use send::{send, submit};
pub use wait::wait;
