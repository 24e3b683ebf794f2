//! Where Gemini CLI keeps its sessions: `tmp/PROJECT/chats/session-TIME-START.jsonl`, where `START` begins the id.
//!
//! A project is named after its directory, with a number if that name is taken. `projects.json` has the names that
//! were given, and each project's `.project_root` has its directory.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use memchr::memmem;
use serde::Deserialize;

use super::Gemini;
use crate::agents::store::{Layout, ReadFile};
use crate::json::without_bom;
use crate::model::SessionId;

pub(super) const ID_CHARS_IN_NAME: usize = 8;
const OWNER_FILE: &str = ".project_root";
/// Below this name in the home, which does not exist, a path stands for the folder of that directory.
const UNRESOLVED: &str = "@";

#[derive(Default, Deserialize)]
struct Registry {
    projects: BTreeMap<String, String>,
}

impl Layout for Gemini {
    fn folders(&self) -> &'static [&'static str] {
        &["tmp/*/chats"]
    }

    fn folders_in_projects(&self) -> Option<&'static str> {
        Some("*/chats")
    }

    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        home.join(UNRESOLVED).join(cwd.as_str().trim_start_matches('/'))
    }

    fn resolve_folder(&self, home: &Utf8Path, folder: &Utf8Path, read: ReadFile) -> Utf8PathBuf {
        match folder.strip_prefix(home.join(UNRESOLVED)) {
            Ok(cwd) => home.join("tmp").join(project_name(home, &Utf8Path::new("/").join(cwd), read)).join("chats"),
            Err(_) => folder.to_owned(),
        }
    }

    fn session_of(&self, _entry: &str) -> Option<SessionId> {
        None
    }

    fn entry_of(&self, _session: &SessionId) -> Option<String> {
        None
    }

    /// An id that the user has chosen may be shorter, and may have dashes.
    fn id_start_of<'a>(&self, entry: &'a str) -> Option<&'a str> {
        let stem = entry.strip_suffix(".jsonl").or_else(|| entry.strip_suffix(".json"))?;
        let time_and_start = stem.strip_prefix("session-")?;
        let usual = time_and_start.split_at_checked(time_and_start.len().saturating_sub(ID_CHARS_IN_NAME));
        match usual {
            Some((time, start)) if time.ends_with('-') => Some(start),
            _ => Some(time_and_start.rsplit_once('-')?.1).filter(|start| !start.is_empty()),
        }
    }

    fn id_in_name<'a>(&self, session: &'a SessionId) -> &'a str {
        session.as_str().get(..ID_CHARS_IN_NAME).unwrap_or(session.as_str())
    }

    /// The id is found in a header that is cut short, too, and in the record of a resume.
    fn read_id(&self, log: &[u8]) -> Option<SessionId> {
        const KEY: &[u8] = b"\"sessionId\"";
        let after_key = log[memmem::find(log, KEY)? + KEY.len()..].trim_ascii_start();
        let value = after_key.strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\"")?;
        SessionId::parse(str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok()?)
    }

    /// Versions before April 2026 wrote these. A resume copies one into a log beside it.
    fn is_document(&self, entry: &str) -> bool {
        entry.starts_with("session-") && entry.ends_with(".json")
    }

    fn has_blank_logs(&self) -> bool {
        true
    }

    fn sub_agent_directory(&self, entry: &Utf8Path, session: &SessionId) -> Option<Utf8PathBuf> {
        Some(entry.with_file_name(session.as_str()))
    }

    /// Without it, another directory of the same name could be given the folder.
    fn directory_marker(&self, entry: &Utf8Path, directory: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
        Some((entry.parent()?.with_file_name(OWNER_FILE), directory.to_string()))
    }
}

/// The name that Gemini CLI has given a directory, or else the one that it would give it now.
fn project_name(home: &Utf8Path, cwd: &Utf8Path, read: ReadFile) -> String {
    // Gemini CLI starts afresh too if it cannot parse this file.
    let registry = read(&home.join("projects.json")).and_then(|bytes| serde_json::from_slice(without_bom(&bytes)).ok());
    let Registry { projects } = registry.unwrap_or_default();
    // `None` if no directory owns the name.
    let is_own = |name: &str| {
        let owner =
            ["tmp", "history"].iter().find_map(|parent| read(&home.join(parent).join(name).join(OWNER_FILE)))?;
        Some(Utf8Path::new(String::from_utf8_lossy(without_bom(&owner)).trim()) == cwd)
    };

    let registered = projects.iter().find(|(directory, name)| Utf8Path::new(directory) == cwd && **name == slug(name));
    if let Some((_directory, name)) = registered
        && is_own(name) != Some(false)
    {
        return name.clone();
    }
    let base = slug(cwd.file_name().unwrap_or_default());
    let mut name = base.clone();
    for number in 1_u32.. {
        if is_own(&name).unwrap_or_else(|| !projects.values().any(|taken| *taken == name)) {
            break;
        }
        name = format!("{base}-{number}");
    }
    name
}

fn slug(text: &str) -> String {
    let lowercase = text.to_lowercase();
    let words: Vec<_> = lowercase.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "project".into() } else { words.join("-") }
}
