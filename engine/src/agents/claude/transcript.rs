//! Reads the messages and the description of a Claude Code session.

use super::Claude;
use super::records::{SYNTHETIC_MODEL, typed_command};
use crate::formats::transcript::{
    About, Body, Format, Message, Passage, PassageKind, Role, emit_blocks, emit_message, keep_first, text_of,
};
use crate::json::Json;

/// How the texts start that Claude Code itself adds in the user's role.
const ADDED_TEXT_PREFIXES: [&str; 4] = ["<command-", "<local-command-", "<task-notification>", "[Request interrupted"];

fn is_typed_by_user(content: Json) -> bool {
    let Some(text) = text_of(content) else { return false };
    !ADDED_TEXT_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
}

impl Format for Claude {
    fn owns(&self, record: Json) -> bool {
        let [kind, session, parent, message, payload] =
            record.pick(["type", "sessionId", "parentUuid", "message", "systemPayload"]);
        // Other agents put other contents into the same envelope.
        let has_other_contents = payload.is_present() || message.get("parts").is_present();
        kind.is_string() && (session.is_string() || parent.is_present()) && !has_other_contents
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        let [kind, message, is_meta, is_summary] = record.pick(["type", "message", "isMeta", "isCompactSummary"]);
        let [content, model] = message.pick(["content", "model"]);
        let role = match &*kind.text()? {
            "user" if !is_meta.is_true() && !is_summary.is_true() && is_typed_by_user(content) => Role::User,
            "assistant" if !model.is(SYNTHETIC_MODEL) => Role::Assistant,
            "user" | "assistant" => Role::Other,
            _ => return None,
        };
        Some(Message { role, content, searchable: content })
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        // A prompt that joins a turn under way is logged only like this.
        let [kind, mode, prompt] = record.get("attachment").pick(["type", "commandMode", "prompt"]);
        if kind.is("queued_command") && mode.is("prompt") {
            return emit_blocks(prompt, PassageKind::Prompt, emit);
        }
        let Some(message) = self.message(record) else { return };
        let is_tagged = message.content.raw().starts_with(b"\"<command-");
        if is_tagged && let Some(command) = message.content.text().as_deref().and_then(typed_command) {
            return emit(Passage { kind: PassageKind::Prompt, tool: None, body: Body::Text(command) });
        }
        // Old versions wrote a sub-agent's records into its parent's file.
        let is_sub_agents = record.get("isSidechain").is_true() && !record.get("agentId").is_set();
        if is_sub_agents || message.content.raw().starts_with(b"\"<bash-stdout>") {
            return emit_blocks(message.content, PassageKind::Output, emit);
        }
        emit_message(&message, emit);
    }

    fn error(&self, record: Json) -> Option<String> {
        let [is_error, message] = record.pick(["isApiErrorMessage", "message"]);
        if is_error.is_true() { text_of(message.get("content")) } else { None }
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [id, users_title, generated_title] = record.pick(["uuid", "customTitle", "aiTitle"]);
        // The user's latest title replaces any other, and a generated title only fills a gap.
        if let Some(title) = users_title.non_empty_text() {
            about.name = Some(title);
        }
        keep_first(&mut about.name, generated_title);

        // `/cd` writes this record, and so does leaving a worktree.
        if let Some(directory) = record.get("relocatedCwd").non_empty_text() {
            about.moved_to = Some(directory);
        }

        // Bookkeeping records have no id.
        if !id.is_string() {
            return;
        }
        let [session, at, cwd, branch, message, is_sidechain] =
            record.pick(["sessionId", "timestamp", "cwd", "gitBranch", "message", "isSidechain"]);
        let is_first = about.created.is_none();
        if is_first && is_sidechain.is_true() {
            about.is_child = true;
        }
        keep_first(&mut about.session, session);
        keep_first(&mut about.created, at);
        keep_first(&mut about.cwd, cwd);
        keep_first(&mut about.branch, branch);
        keep_first(&mut about.model, message.get("model"));
    }
}
