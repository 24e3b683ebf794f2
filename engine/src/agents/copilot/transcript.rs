//! Reads the messages and the description of a Copilot session.

use super::Copilot;
use super::records::is_users;
use crate::formats::transcript::{About, Format, Message, Passage, PassageKind, Role, emit_message, keep_first};
use crate::json::Json;

pub(super) fn is_sub_agents(record: Json) -> bool {
    record.get("agentId").is_set() || record.get("data").get("parentToolCallId").is_set()
}

impl Format for Copilot {
    fn owns(&self, record: Json) -> bool {
        let [kind, data, id, parent] = record.pick(["type", "data", "id", "parentId"]);
        let is_event = kind.text().is_some_and(|kind| kind.contains('.') || kind == "abort");
        is_event && data.is_object() && id.is_string() && parent.is_present()
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [kind, data] = record.pick(["type", "data"]);
        let [content, source, is_continuation, arguments, result] =
            data.pick(["content", "source", "isAutopilotContinuation", "arguments", "result"]);
        let is_typed = is_users(source.text().as_deref()) && !is_continuation.is_true();
        let (role, searchable) = match &*kind.text()? {
            "user.message" if is_typed && !is_sub_agents(record) => (Role::User, content),
            "assistant.message" if !is_sub_agents(record) => (Role::Assistant, content),
            "user.message" | "assistant.message" => (Role::Other, content),
            "tool.execution_start" => (Role::Other, arguments),
            "tool.execution_complete" => (Role::Other, result),
            _ => return None,
        };
        Some(Message { role, content, searchable })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        let [kind, data] = record.pick(["type", "data"]);
        if kind.is("tool.execution_start") {
            emit(Passage::call(data.get("toolName"), data.get("arguments")));
        } else if kind.is("tool.execution_complete") {
            let [result, error] = data.pick(["result", "error"]);
            let text = if result.is_set() { result.get("content") } else { error.get("message") };
            emit(Passage::new(PassageKind::Output, text));
        } else if let Some(message) = self.message(record) {
            emit_message(&message, emit);
        }
    }

    fn error(&self, record: Json) -> Option<String> {
        let [kind, data] = record.pick(["type", "data"]);
        if kind.is("session.error") { data.get("message").non_empty_text() } else { None }
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [kind, data] = record.pick(["type", "data"]);
        let [session, started, context, selected_model, model, cwd] =
            data.pick(["sessionId", "startTime", "context", "selectedModel", "model", "cwd"]);
        match kind.text().as_deref() {
            Some("session.start") => {
                keep_first(&mut about.session, session);
                keep_first(&mut about.created, started);
                keep_first(&mut about.cwd, context.get("cwd"));
                keep_first(&mut about.branch, context.get("branch"));
                keep_first(&mut about.model, selected_model);
            }
            Some("assistant.message") => keep_first(&mut about.model, model),
            Some("session.resume" | "session.context_changed") => {
                if let Some(directory) = cwd.non_empty_text().or_else(|| context.get("cwd").non_empty_text()) {
                    about.moved_to = Some(directory);
                }
            }
            _ => {}
        }
    }
}
