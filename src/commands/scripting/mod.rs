//! `paneward send` and `paneward wait`.

mod failure;
mod send;
mod wait;

pub use send::send;
pub use wait::wait;
