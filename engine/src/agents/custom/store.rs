//! Where a custom agent's records are: `running/PID.json` for each process, and `sessions/ID/` for each session.

use camino::{Utf8Path, Utf8PathBuf};

use super::Custom;
use crate::agents::store::{Files, Layout};
use crate::model::SessionId;

pub const REGISTRY: &str = "running";
pub const SESSIONS: &str = "sessions";

/// The log of the session in this directory, and the link to the agent's own transcript.
pub fn files_of(session: &Utf8Path) -> (Utf8PathBuf, Utf8PathBuf) {
    (session.join("events.jsonl"), session.join("transcript"))
}

impl Layout for Custom {
    fn folders(&self) -> &'static [&'static str] {
        &[SESSIONS]
    }

    fn folder(&self, home: &Utf8Path, _cwd: &Utf8Path) -> Utf8PathBuf {
        home.join(SESSIONS)
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse(entry)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(session.to_string())
    }

    fn files(&self, entry: &Utf8Path) -> Files {
        let (log, transcript) = files_of(entry);
        Files { log, history: Some(transcript), metadata: None }
    }

    fn side_directory(&self, entry: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(entry.to_owned())
    }
}
