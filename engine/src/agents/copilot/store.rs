//! Where Copilot keeps its sessions: `session-state/ID/events.jsonl`, whatever their directory.

use camino::{Utf8Path, Utf8PathBuf};

use super::Copilot;
use crate::agents::store::{Files, Layout};
use crate::model::SessionId;

pub(super) const LOG_FILE: &str = "events.jsonl";

impl Layout for Copilot {
    fn folders(&self) -> &'static [&'static str] {
        &["session-state"]
    }

    fn folder(&self, home: &Utf8Path, _cwd: &Utf8Path) -> Utf8PathBuf {
        home.join("session-state")
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse_uuid(entry)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(session.to_string())
    }

    /// The directory is made as the session opens, and the log at its first prompt. A resume needs only the log.
    fn files(&self, entry: &Utf8Path) -> Files {
        let log = entry.join(LOG_FILE);
        Files { history: Some(log.clone()), log, metadata: None }
    }
}
