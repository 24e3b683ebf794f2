//! The user's configuration: a file of settings and a file of secrets, neither of which need exist.
//!
//! Either may hold a token, and errors reach the journal and the daemon's log. So no error quotes a value.

mod agents;
mod copies;
mod files;
mod secrets;
mod settings;

pub use copies::Copies;
pub use files::home;
pub(crate) use secrets::secrets;
pub use secrets::secrets_path;
pub use settings::{AlertKind, Alerts, Config, Restore};
