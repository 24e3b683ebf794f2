//! Where Claude Code keeps its sessions: `projects/DIRECTORY/ID.jsonl`.

use camino::{Utf8Path, Utf8PathBuf};

use super::Claude;
use crate::agents::store::Layout;
use crate::model::SessionId;

/// A longer folder name is cut to this many characters, and gets a hash of the whole path.
const MAX_FOLDER_CHARS: usize = 200;

impl Layout for Claude {
    fn folders(&self) -> &'static [&'static str] {
        &["projects/*"]
    }

    fn folders_in_projects(&self) -> Option<&'static str> {
        Some("*")
    }

    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        home.join("projects").join(folder_name(cwd.as_str()))
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse_uuid(entry.strip_suffix(".jsonl")?)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(format!("{session}.jsonl"))
    }

    /// It has the logs of sub-agents, and tool results that were too long for the transcript.
    fn side_directory(&self, entry: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(entry.with_extension(""))
    }

    fn sub_agent_directory(&self, entry: &Utf8Path, _session: &SessionId) -> Option<Utf8PathBuf> {
        Some(entry.with_extension("").join("subagents"))
    }

    fn tool_output_directory(&self, entry: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(entry.with_extension("").join("tool-results"))
    }
}

/// Names a directory's folder as Claude Code does. Claude Code is JavaScript, so it counts UTF-16 units.
fn folder_name(cwd: &str) -> String {
    let mut name = String::new();
    for unit in cwd.encode_utf16() {
        name.push(match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
            _ => '-',
        });
    }
    if name.len() <= MAX_FOLDER_CHARS {
        return name;
    }
    let mut hash: i32 = 0;
    for unit in cwd.encode_utf16() {
        hash = hash.wrapping_mul(31).wrapping_add(unit.into());
    }
    format!("{}-{}", &name[..MAX_FOLDER_CHARS], base_36(hash.unsigned_abs()))
}

fn base_36(mut number: u32) -> String {
    let mut digits = Vec::new();
    loop {
        digits.extend(char::from_digit(number % 36, 36));
        number /= 36;
        if number == 0 {
            return digits.iter().rev().collect();
        }
    }
}
