//! Where Qwen Code keeps its sessions: `projects/DIRECTORY/chats/ID.jsonl`.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::Qwen;
use crate::agents::store::Layout;
use crate::model::SessionId;

impl Layout for Qwen {
    fn folders(&self) -> &'static [&'static str] {
        &["projects/*/chats"]
    }

    fn folders_in_projects(&self) -> Option<&'static str> {
        Some("*/chats")
    }

    /// Qwen Code is JavaScript, so it replaces each UTF-16 unit.
    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        let mut name = String::new();
        for unit in cwd.as_str().encode_utf16() {
            name.push(u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from));
        }
        home.join("projects").join(name).join("chats")
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse_uuid(entry.strip_suffix(".jsonl")?)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(format!("{session}.jsonl"))
    }

    fn sub_agent_directory(&self, entry: &Utf8Path, session: &SessionId) -> Option<Utf8PathBuf> {
        Some(entry.parent()?.with_file_name("subagents").join(session.as_str()))
    }

    /// Qwen Code refuses a session whose first record names another directory, unless this file names the present one.
    /// Its own `/cd` relies on that too.
    fn directory_marker(&self, entry: &Utf8Path, directory: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
        let status = json!({
            "schema_version": 1,
            "pid": 0,
            "session_id": entry.file_stem()?,
            "work_dir": directory.as_str(),
            "hostname": "",
            "started_at": 0,
            "qwen_version": null,
        });
        Some((entry.with_extension("runtime.json"), status.to_string()))
    }
}
