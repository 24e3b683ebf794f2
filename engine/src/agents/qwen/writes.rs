//! Finds the files that Qwen Code's tool calls write.

use camino::{Utf8Path, Utf8PathBuf};

use super::Qwen;
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

/// Early versions call `edit` `replace`.
const WRITING_TOOLS: [&str; 4] = ["write_file", "edit", "replace", "notebook_edit"];

impl WriteParser for Qwen {
    fn logs(&self) -> &'static [&'static str] {
        &["projects/*/chats/*", "projects/*/subagents/*/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        log.file_name()?.strip_suffix(".jsonl").map(String::from)
    }

    fn sub_agent_folder(&self, log: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(log.parent()?.with_file_name("subagents").join(log.file_stem()?))
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"functionCall\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [kind, at, message, cwd, branch, session, is_sidechain] =
            record.pick(["type", "timestamp", "message", "cwd", "gitBranch", "sessionId", "isSidechain"]);
        if !kind.is("assistant") {
            return Vec::new();
        }
        context.cwd = cwd.non_empty_text();
        context.branch = branch.non_empty_text();
        // A sub-agent's records carry the id of its parent's session.
        context.parent = if is_sidechain.is_true() { session.non_empty_text() } else { None };

        let mut writes = Vec::new();
        for part in message.get("parts").items() {
            let [call, tool, arguments] = part.get("functionCall").pick(["id", "name", "args"]);
            let path = arguments.pick(["file_path", "notebook_path"]).into_iter().find_map(Json::non_empty_text);
            if WRITING_TOOLS.iter().any(|name| tool.is(name))
                && let Some(path) = path
            {
                writes.push(RequestedWrite { path, at, call });
            }
        }
        writes
    }
}
