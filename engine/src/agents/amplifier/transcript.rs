//! Reads the messages and the description of an Amplifier session.

use super::Amplifier;
use crate::formats::transcript::{About, Format, Message, Passage, PassageKind, Role, emit_message, keep_first};
use crate::json::Json;

/// Whether a message in the user's role is a reminder that Amplifier has added.
pub(super) fn is_reminder(content: Json) -> bool {
    is_reminder_text(content) || content.items().any(|block| is_reminder_text(block.get("text")))
}

fn is_reminder_text(value: Json) -> bool {
    value.text().is_some_and(|text| text.trim_start().starts_with("<system-reminder>"))
}

impl Format for Amplifier {
    fn owns(&self, record: Json) -> bool {
        let [role, content, calls, kind] = record.pick(["role", "content", "tool_calls", "type"]);
        role.is_string() && (content.is_present() || calls.is_present()) && !kind.is_present()
    }

    /// Reads records of the log as well as of the transcript, because a turn's reply reaches the log first.
    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [role, content, event, data] = record.pick(["role", "content", "event", "data"]);
        let is_sub_agent = data.get("parent_id").is_set();
        if event.is("prompt:submit") && !is_sub_agent {
            return Some(Message { role: Role::User, content: data.get("prompt"), searchable: data });
        }
        if event.is("prompt:complete") && !is_sub_agent {
            return Some(Message { role: Role::Assistant, content: data.get("response"), searchable: data });
        }
        let role = match &*role.text()? {
            "user" if !is_reminder(content) => Role::User,
            "assistant" => Role::Assistant,
            _ => Role::Other,
        };
        Some(Message { role, content, searchable: record })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        let [event, data, calls] = record.pick(["event", "data", "tool_calls"]);
        if event.is("orchestrator:steering_injected") {
            return emit(Passage::new(PassageKind::Prompt, data.get("content")));
        }
        if event.is("tool:pre") {
            return emit(Passage::call(data.get("tool_name"), data.get("tool_input")));
        }
        if event.is("tool:post") {
            return emit(Passage::new(PassageKind::Output, data.get("result")));
        }
        let Some(message) = self.message(record) else { return };
        let mut has_call = false;
        emit_message(&message, &mut |passage| {
            has_call |= passage.kind == PassageKind::Call;
            emit(passage);
        });
        // This list repeats the calls among the blocks, if there are any.
        for call in calls.items().filter(|_| !has_call) {
            let function = call.get("function");
            let [tool, name, arguments] =
                if function.is_set() { function } else { call }.pick(["tool", "name", "arguments"]);
            emit(Passage::call(if tool.is_set() { tool } else { name }, arguments));
        }
    }

    fn error(&self, record: Json) -> Option<String> {
        let [error, data] = record.pick(["error", "data"]);
        if data.get("parent_id").is_set() {
            return None;
        }
        [error.get("msg"), error, data.get("error")].into_iter().find_map(Json::non_empty_text)
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [role, id, created, cwd, model, bundle, name, parent] =
            record.pick(["role", "session_id", "created", "working_dir", "model", "bundle", "name", "parent_id"]);
        // Messages describe nothing. Their `name` is a tool's, and must not be taken for the session's.
        if role.is_present() {
            return;
        }
        keep_first(&mut about.session, id);
        keep_first(&mut about.created, created);
        keep_first(&mut about.cwd, cwd);
        keep_first(&mut about.model, model);
        keep_first(&mut about.bundle, bundle);
        keep_first(&mut about.name, name);
        if parent.is_set() {
            about.is_child = true;
            about.parent = parent.non_empty_text();
        }
    }

    fn allows_nan(&self) -> bool {
        true
    }
}
