//! Where a stored session's records are: in log files, or in a database.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::SessionId;

pub enum Source {
    /// The session's logs, in order. There is at least one.
    Logs(Vec<Utf8PathBuf>),
    /// The database, and the session's id in it.
    Rows(Utf8PathBuf, SessionId),
}

impl Source {
    /// The last log, or the database.
    pub fn path(&self) -> &Utf8Path {
        match self {
            Self::Logs(logs) => logs.last().map_or(Utf8Path::new(""), Utf8PathBuf::as_path),
            Self::Rows(database, _) => database,
        }
    }
}
