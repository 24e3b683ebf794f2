//! Where Amplifier keeps its sessions: a directory `projects/DIRECTORY/sessions/ID/` for each.

use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::Amplifier;
use crate::agents::store::{Files, Layout};
use crate::formats::transcript::Piece;
use crate::json::{Json, without_bom};
use crate::model::{Fact, SessionId};

pub(super) const METADATA_FILE: &str = "metadata.json";

/// The part of `metadata.json` that says whose session it is.
#[derive(Deserialize)]
struct Metadata {
    working_dir: Option<String>,
    parent_id: Option<String>,
}

impl Layout for Amplifier {
    fn folders(&self) -> &'static [&'static str] {
        &["projects/*/sessions"]
    }

    fn folders_in_projects(&self) -> Option<&'static str> {
        Some("*/sessions")
    }

    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        let project = cwd.as_str().replace(['/', '\\'], "-").replace(':', "");
        home.join("projects").join(project).join("sessions")
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse(entry)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(session.to_string())
    }

    /// Only the id of a sub-agent's session has an underscore.
    fn is_child(&self, session: &SessionId) -> bool {
        session.as_str().contains('_')
    }

    fn files(&self, entry: &Utf8Path) -> Files {
        Files {
            log: entry.join("events.jsonl"),
            history: Some(entry.join("transcript.jsonl")),
            metadata: Some(entry.join(METADATA_FILE)),
        }
    }

    fn side_directory(&self, entry: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(entry.to_owned())
    }

    fn may_be_child_entry(&self, session: Option<&SessionId>) -> bool {
        session.is_none_or(|session| self.is_child(session))
    }

    fn log_hint(&self) -> Option<&'static str> {
        Some("for Amplifier that is events.jsonl")
    }

    fn fallback(&self, history: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(format!("{history}.backup").into())
    }

    fn with_prompt_count(&self, metadata: Json, prompts: usize) -> Option<Vec<Piece>> {
        let count = metadata.get("turn_count");
        if count.is_present() {
            return Some(replace_span(count.span(), prompts.to_string()));
        }
        // The new member ends in a comma, so it can go only into an object that has another member.
        let has_members = metadata.members().next().is_some();
        if !has_members {
            return None;
        }
        let after_brace = metadata.span().start + 1;
        Some(replace_span(after_brace..after_brace, format!(r#""turn_count": {prompts}, "#)))
    }

    fn read_metadata(&self, bytes: &[u8]) -> Option<Fact> {
        // A file that does not parse states no fact.
        let metadata: Metadata = serde_json::from_slice(without_bom(bytes)).ok()?;
        Some(Fact::header(metadata.working_dir.map(Into::into), metadata.parent_id.is_some(), None))
    }
}

/// The pieces of a file in which `text` takes the place of `span`.
fn replace_span(span: Range<usize>, text: String) -> Vec<Piece> {
    vec![Piece::Keep(0..span.start as u64), Piece::text(text), Piece::Keep(span.end as u64..u64::MAX)]
}
