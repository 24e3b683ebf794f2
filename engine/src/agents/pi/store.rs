//! Where pi keeps its sessions: `sessions/--DIRECTORY--/TIME_ID.jsonl`.

use camino::{Utf8Path, Utf8PathBuf};

use super::Pi;
use crate::agents::store::Layout;
use crate::model::SessionId;

/// The id is a UUID unless the user has chosen one. The time is as in `2026-07-25T09-00-00-000Z`.
pub(super) fn session_of_file(name: &str) -> Option<SessionId> {
    let (time, id) = name.strip_suffix(".jsonl")?.split_once("Z_")?;
    let is_time = time.contains('T') && time.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'T'));
    if is_time { SessionId::parse(id) } else { None }
}

impl Layout for Pi {
    fn folders(&self) -> &'static [&'static str] {
        &["sessions/*"]
    }

    fn folders_in_projects(&self) -> Option<&'static str> {
        Some("*")
    }

    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        let path = cwd.as_str().strip_prefix('/').unwrap_or(cwd.as_str());
        home.join("sessions").join(format!("--{}--", path.replace(['/', '\\', ':'], "-")))
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        session_of_file(entry)
    }

    fn entry_of(&self, _session: &SessionId) -> Option<String> {
        None
    }
}
