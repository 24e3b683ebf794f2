//! Reads the messages and the description of a Gemini CLI session.

use super::{Gemini, texts};
use crate::formats::transcript::{
    About, Format, Message, Passage, PassageKind, Role, emit_blocks, emit_message, keep_first, text_of,
};
use crate::json::Json;

/// The types of messages that are only for the screen.
pub(super) const NOTICE_TYPES: [&str; 3] = ["info", "warning", "error"];

impl Format for Gemini {
    fn owns(&self, record: Json) -> bool {
        let [session, project, set, patch, rewind, id, kind, content] =
            record.pick(["sessionId", "projectHash", "$set", "$patch", "$rewindTo", "id", "type", "content"]);
        let is_known_type = kind.is("user") || kind.is("gemini") || NOTICE_TYPES.iter().any(|notice| kind.is(notice));
        let is_message = id.is_string() && is_known_type && content.is_present() && !session.is_present();
        let is_header = session.is_string() && project.is_string();
        is_message || is_header || set.is_object() || patch.is_object() || rewind.is_string()
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [kind, content, calls, model] = record.pick(["type", "content", "toolCalls", "model"]);
        let role = match &*kind.text()? {
            "user" => match text_of(content) {
                // The context lists the project's files, which a search is not meant to find.
                Some(text) if texts::is_context(&text) => return None,
                Some(text) if texts::is_prompt(&text) => Role::User,
                _ => Role::Other,
            },
            "gemini" if content.is_string() || model.is_string() => Role::Assistant,
            "gemini" => Role::Other,
            _ => return None,
        };
        // A reply is first logged without its calls, so its text is searched in that record.
        let searchable = if calls.items().next().is_some() { calls } else { content };
        Some(Message { role, content, searchable })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        let Some(message) = self.message(record) else { return };
        let [kind, typed, calls] = record.pick(["type", "displayContent", "toolCalls"]);
        match message.role {
            // The content has the files that the prompt names, too.
            Role::User if typed.is_set() => emit_blocks(typed, PassageKind::Prompt, emit),
            // These repeat replies, and the results of their calls.
            Role::Other if kind.is("gemini") || text_of(message.content).is_none() => {}
            _ => emit_message(&message, emit),
        }
        for call in calls.items() {
            let [name, arguments, result] = call.pick(["name", "args", "result"]);
            emit(Passage::call(name, arguments));
            emit_blocks(result, PassageKind::Output, emit);
        }
    }

    fn repeated_id(&self, record: Json) -> Option<String> {
        record.get("id").non_empty_text()
    }

    fn logs_replies_whole(&self) -> bool {
        true
    }

    fn error(&self, record: Json) -> Option<String> {
        let [kind, content] = record.pick(["type", "content"]);
        if kind.is("error") { text_of(content) } else { None }
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [session, at, kind, summary, model, content, set] =
            record.pick(["sessionId", "startTime", "kind", "summary", "model", "content", "$set"]);
        let [later_session, later_summary, messages] = set.pick(["sessionId", "summary", "messages"]);
        keep_first(&mut about.session, session);
        keep_first(&mut about.session, later_session);
        keep_first(&mut about.created, at);
        keep_first(&mut about.model, model);
        about.is_child |= kind.is("subagent");
        if let Some(title) = later_summary.non_empty_text().or_else(|| summary.non_empty_text()) {
            about.name = Some(title);
        }
        if about.cwd.is_none() {
            about.cwd = directory_in(content, messages);
        }
    }
}

/// The directory that a record names in its `content`, or in the first of the `messages` that it sets.
pub(super) fn directory_in(content: Json, messages: Json) -> Option<String> {
    let content = messages.items().next().map_or(content, |first| first.get("content"));
    texts::directory_in(&text_of(content)?).map(String::from)
}
