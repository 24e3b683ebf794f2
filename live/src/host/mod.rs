//! Serving another PTY host, such as a terminal emulator, over the public protocol in `messages`.
//!
//! The host owns its PTYs, and tells paneward what happens on them. Each of its panes gets a thread that reports to the
//! daemon as a holder would.

mod connection;
mod messages;
mod outbox;
mod pane;
mod pane_worker;
mod program;
mod subscription;

pub use connection::serve;
pub(crate) use connection::{is_hosts, refusal};
#[cfg(feature = "fuzzing")]
pub(crate) use messages::parse;
pub use messages::schema;
