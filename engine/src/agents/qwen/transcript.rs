//! Reads the messages and the description of a Qwen Code session.

use super::Qwen;
use super::records::{ERROR_EVENT, is_request_of_turn};
use crate::formats::transcript::{About, Format, Message, Role, keep_first};
use crate::json::Json;

/// Whether a record in the user's role, with this subtype, was typed. The others are Qwen Code's own prompts.
pub(super) fn is_typed(subtype: Json) -> bool {
    !subtype.is_set() || subtype.is("mid_turn_user_message")
}

impl Format for Qwen {
    fn owns(&self, record: Json) -> bool {
        let [id, session, message, payload] = record.pick(["uuid", "sessionId", "message", "systemPayload"]);
        id.is_string() && session.is_string() && (message.get("parts").is_present() || payload.is_present())
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [kind, subtype, message] = record.pick(["type", "subtype", "message"]);
        let role = match &*kind.text()? {
            "user" if is_typed(subtype) => Role::User,
            "assistant" => Role::Assistant,
            "user" | "tool_result" => Role::Other,
            _ => return None,
        };
        let content = message.get("parts");
        Some(Message { role, content, searchable: content })
    }

    fn error(&self, record: Json) -> Option<String> {
        let event = record.get("systemPayload").get("uiEvent");
        let [name, prompt_id, message] = event.pick(["event.name", "prompt_id", "error_message"]);
        let is_of_turn = prompt_id.text().is_none_or(|id| is_request_of_turn(&id));
        if name.is(ERROR_EVENT) && is_of_turn { message.non_empty_text() } else { None }
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [session, at, cwd, branch, model, payload, is_sidechain] =
            record.pick(["sessionId", "timestamp", "cwd", "gitBranch", "model", "systemPayload", "isSidechain"]);
        if let Some(title) = payload.get("customTitle").non_empty_text() {
            about.name = Some(title);
        }
        about.is_child |= about.created.is_none() && is_sidechain.is_true();
        // A tool's `cd` does not change this directory. Only a move of the session does.
        if about.cwd.is_some()
            && let Some(directory) = cwd.non_empty_text()
        {
            about.moved_to = Some(directory).filter(|directory| Some(directory) != about.cwd.as_ref());
        }
        keep_first(&mut about.session, session);
        keep_first(&mut about.created, at);
        keep_first(&mut about.cwd, cwd);
        keep_first(&mut about.branch, branch);
        keep_first(&mut about.model, model);
    }
}
