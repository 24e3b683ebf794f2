//! Reads the messages and the description of a pi session.

use super::Pi;
use crate::formats::transcript::{About, Format, Message, Passage, PassageKind, Role, emit_message, keep_first};
use crate::json::Json;

/// The types of record that change no message of the history.
pub(super) const BOOKKEEPING: [&str; 6] =
    ["custom", "label", "model_change", "session_info", "thinking_level_change", "usage"];
/// The types that do, apart from `message`.
pub(super) const HISTORY_CHANGES: [&str; 4] = ["branch_summary", "compaction", "context_edit", "custom_message"];

impl Format for Pi {
    fn owns(&self, record: Json) -> bool {
        let [kind, at, id, message] = record.pick(["type", "timestamp", "id", "message"]);
        let is_known = match kind.text().as_deref() {
            Some("session") => id.is_string(),
            Some("message") => message.get("role").is_string(),
            Some(other) => BOOKKEEPING.contains(&other) || HISTORY_CHANGES.contains(&other),
            None => false,
        };
        is_known && at.is_string()
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [kind, message] = record.pick(["type", "message"]);
        let [role, content] = message.pick(["role", "content"]);
        let role = match &*role.text()? {
            _ if !kind.is("message") => return None,
            "system" => return None,
            "user" => Role::User,
            "assistant" => Role::Assistant,
            _ => Role::Other,
        };
        // A command that the user has run has no content.
        Some(Message { role, content, searchable: if content.is_set() { content } else { message } })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        let [role, command, output] = record.get("message").pick(["role", "command", "output"]);
        if role.is("bashExecution") {
            emit(Passage::call(role, command));
            emit(Passage::new(PassageKind::Output, output));
        } else if let Some(message) = self.message(record) {
            emit_message(&message, emit);
        }
    }

    fn error(&self, record: Json) -> Option<String> {
        let [reason, error] = record.get("message").pick(["stopReason", "errorMessage"]);
        if reason.is("error") { error.non_empty_text() } else { None }
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [kind, id, at, cwd, model, name, message] =
            record.pick(["type", "id", "timestamp", "cwd", "modelId", "name", "message"]);
        if kind.is("session") {
            keep_first(&mut about.session, id);
            keep_first(&mut about.created, at);
            keep_first(&mut about.cwd, cwd);
        } else if kind.is("session_info") {
            about.name = name.non_empty_text();
        }
        keep_first(&mut about.model, model);
        keep_first(&mut about.model, message.get("model"));
    }
}
