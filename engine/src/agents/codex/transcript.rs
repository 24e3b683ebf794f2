//! Reads the messages and the description of a Codex session.

use super::Codex;
use crate::formats::transcript::{
    About, Format, Message, Passage, PassageKind, Role, emit_blocks, emit_message, keep_first, text_of,
};
use crate::json::Json;

/// Whether a text in the user's role is context that Codex has added, such as `<environment_context>`.
pub(super) fn is_injected(text: &str) -> bool {
    if text.starts_with("# AGENTS.md instructions") || text.starts_with("<skill>") {
        return true;
    }
    let Some(after_bracket) = text.strip_prefix('<') else { return false };
    let Some((tag, _)) = after_bracket.split_once('>') else { return false };
    tag.contains('_') && text.trim_end().ends_with(&format!("</{tag}>"))
}

/// Emits what the user has typed although it looks like injected context, and so is no message.
fn emit_tagged_input<'a>(payload: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
    let [kind, role, content, message, item] = payload.pick(["type", "role", "content", "message", "item"]);
    if role.is("user") && text_of(content).is_some_and(|text| text.starts_with("<user_shell_command>")) {
        return emit_blocks(content, PassageKind::Output, emit);
    }
    // Only what was typed has one of these events.
    let typed = match kind.text().as_deref() {
        Some("user_message") => message,
        Some("item_completed") if item.get("type").is("UserMessage") => item.get("content"),
        _ => return,
    };
    if text_of(typed).is_some_and(|text| is_injected(&text)) {
        emit_blocks(typed, PassageKind::Prompt, emit);
    }
}

impl Format for Codex {
    fn owns(&self, record: Json) -> bool {
        let [kind, payload] = record.pick(["type", "payload"]);
        kind.is_string() && payload.is_object()
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [kind, payload] = record.pick(["type", "payload"]);
        // Early versions wrote an item bare, as a record of its own.
        let item = match payload.is_present() {
            true if kind.is("response_item") => payload,
            true => return None,
            false => record,
        };
        let [role, content, output, input, arguments] = item.pick(["role", "content", "output", "input", "arguments"]);
        let role = match role.text().as_deref() {
            Some("user") if !text_of(content).is_some_and(|text| is_injected(&text)) => Role::User,
            Some("assistant") => Role::Assistant,
            Some(_) => return None,
            // A tool's call or its output.
            None => Role::Other,
        };
        let content = [content, output, input, arguments].into_iter().find(|value| value.is_set())?;
        Some(Message { role, content, searchable: content })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        let payload = record.get("payload");
        let Some(message) = self.message(record) else { return emit_tagged_input(payload, emit) };
        let [kind, name] = if payload.is_present() { payload } else { record }.pick(["type", "name"]);
        if kind.text().is_some_and(|kind| kind.ends_with("_call")) {
            emit(Passage::call(name, message.content));
        } else if !kind.is("reasoning") {
            emit_message(&message, emit);
        }
    }

    fn error(&self, record: Json) -> Option<String> {
        let [kind, error] = record.get("payload").pick(["type", "error"]);
        if kind.is("task_complete") { error.get("message").non_empty_text() } else { None }
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [kind, at, payload] = record.pick(["type", "timestamp", "payload"]);
        let [id, created, cwd, model, git, parent] =
            payload.pick(["id", "timestamp", "cwd", "model", "git", "parent_thread_id"]);
        if kind.is("session_meta") {
            let is_first = about.session.is_none();
            if is_first && parent.is_set() {
                about.is_child = true;
                about.parent = parent.non_empty_text();
            }
            keep_first(&mut about.session, id);
            keep_first(&mut about.created, created);
            keep_first(&mut about.branch, git.get("branch"));
        }
        if kind.is("session_meta") || kind.is("turn_context") {
            keep_first(&mut about.cwd, cwd);
            keep_first(&mut about.model, model);
        }
        let directory = if kind.is("turn_context") { cwd } else { payload.get("thread_settings").get("cwd") };
        if let Some(directory) = directory.non_empty_text()
            && (about.moved_to.is_some() || about.cwd.as_ref() != Some(&directory))
        {
            about.moved_to = Some(directory);
        }
        keep_first(&mut about.created, at);
    }
}
