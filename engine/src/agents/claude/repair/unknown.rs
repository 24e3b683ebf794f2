//! Which records may change what Claude Code loads in a way that paneward does not know.
//!
//! Nearly every release adds a type of bookkeeping, so an unknown type alone means nothing. To change the history, a
//! record must be part of it, hold a message, name a record that is part of it, or name another session.

use crate::agents::agent::Agent;
use crate::agents::claude::Claude;
use crate::formats::transcript::is_later_major;
use crate::json::Json;

/// The types of the records that form the tree.
const NODE_TYPES: [&str; 5] = ["user", "assistant", "system", "attachment", "progress"];
const KNOWN_BOUNDARIES: [&str; 2] = ["compact_boundary", "microcompact_boundary"];
/// The types of bookkeeping that may repeat a message, or name a record or a session, and that leave the history as it is.
const HARMLESS_PREFIXES: &[&str] = &[
    "agent-",
    "ai-title",
    "api-request",
    "artifact-",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "content-replacement",
    "continued-in",
    "cost-state",
    "declined-call",
    "file-history-",
    "fork-",
    "host-row",
    "last-prompt",
    "queue-operation",
    "session-owner",
    "summary",
    "task-summary",
    "worktree-state",
];

/// What is unknown about a record of the tree: its type, its subtype or its version.
pub(super) fn unknown_in_node(kind: Json, subtype: Json, version: Json) -> Option<String> {
    let kind = kind.text().unwrap_or_default();
    if !NODE_TYPES.contains(&&*kind) {
        return Some(kind.into_owned());
    }
    // A boundary says that the model's history differs from the records before it.
    if let Some(subtype) = subtype.text()
        && subtype.ends_with("_boundary")
        && !KNOWN_BOUNDARIES.contains(&&*subtype)
    {
        return Some(subtype.into_owned());
    }
    let version = version.text()?;
    is_later_major(&version, Claude.tested_version()).then(|| format!("version {version}"))
}

/// The type of a record outside the tree, if that is unknown and the record may bear on the history.
pub(super) fn unknown_in_bookkeeping(record: Json, kind: Json, is_node_id: impl Fn(&str) -> bool) -> Option<String> {
    let kind = kind.text().unwrap_or_default();
    if is_harmless(&kind) {
        return None;
    }
    let [role, message] = record.pick(["role", "message"]);
    let holds_message = role.is_string() || message.get("role").is_string();
    (holds_message || names_other_session(record) || record.any_text(&is_node_id)).then(|| kind.into_owned())
}

pub(super) fn is_harmless(kind: &str) -> bool {
    HARMLESS_PREFIXES.iter().any(|prefix| kind.starts_with(prefix))
}

fn names_other_session(record: Json) -> bool {
    let own_session = record.get("sessionId").bytes();
    record.members().any(|(key, value)| {
        let is_session_key = key.text().is_some_and(|key| key.ends_with("SessionId") || key.ends_with("session_id"));
        is_session_key && value.is_string() && value.bytes() != own_session
    })
}
