//! Reads the messages and the description of an OpenCode session, from the records that `history.sql` makes.

use super::OpenCode;
use crate::formats::transcript::{About, Format, Message, Passage, PassageKind, Role, emit_message, keep_first};
use crate::json::Json;
use crate::model::Time;

/// How the title starts of a session that has not been given one yet.
const PLACEHOLDER_TITLE: &str = "New session - ";

impl Format for OpenCode {
    /// OpenCode's records are made by queries, and are never found in a file.
    fn owns(&self, _record: Json) -> bool {
        false
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [role, data] = record.pick(["role", "data"]);
        let [kind, text, tool_state, is_synthetic] = data.pick(["type", "text", "state", "synthetic"]);
        let role = match &*role.text()? {
            "user" if kind.is("text") && !is_synthetic.is_true() => Role::User,
            "assistant" if kind.is("text") && !is_synthetic.is_true() => Role::Assistant,
            _ => Role::Other,
        };
        Some(Message { role, content: text, searchable: if text.is_set() { text } else { tool_state } })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        let [kind, tool, state] = record.get("data").pick(["type", "tool", "state"]);
        if kind.is("tool") {
            let [input, output, error] = state.pick(["input", "output", "error"]);
            emit(Passage::call(tool, input));
            emit(Passage::new(PassageKind::Output, if output.is_set() { output } else { error }));
        } else if kind.is("text")
            && let Some(message) = self.message(record)
        {
            emit_message(&message, emit);
        }
    }

    fn error(&self, record: Json) -> Option<String> {
        let [name, details] = record.get("data").get("error").pick(["name", "data"]);
        details.get("message").non_empty_text().or_else(|| name.non_empty_text())
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [kind, id, directory, title, created, parent, data] =
            record.pick(["record", "id", "directory", "title", "created", "parent", "data"]);
        if kind.is("header") {
            about.session = id.non_empty_text();
            about.cwd = directory.non_empty_text();
            about.is_child = parent.is_set();
            about.parent = parent.non_empty_text();
            about.created = created.integer().map(|millis| Time(millis).to_string());
            about.name = title.non_empty_text().filter(|title| !title.starts_with(PLACEHOLDER_TITLE));
        }
        keep_first(&mut about.model, data.get("model").get("modelID"));
    }
}
