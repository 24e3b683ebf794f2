//! `paneward send`, `wait` and `reply`.

mod failure;
mod reply;
mod send;
mod wait;

pub use reply::reply;
pub use send::{read_prompt_in_time, send, send_text, submit};
pub use wait::{Replies, wait};
