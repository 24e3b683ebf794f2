//! Finds the files that Claude Code's tool calls write.

use camino::{Utf8Path, Utf8PathBuf};

use super::Claude;
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

/// The names of the tools that write a file, in lower case.
const WRITING_TOOLS: [&str; 4] = ["write", "edit", "multiedit", "notebookedit"];

impl WriteParser for Claude {
    fn logs(&self) -> &'static [&'static str] {
        &["projects/*/*", "projects/*/*/subagents/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        log.file_name()?.strip_suffix(".jsonl").map(String::from)
    }

    fn sub_agent_folder(&self, log: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(log.with_extension("").join("subagents"))
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"tool_use\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [kind, at, message, cwd, branch, session, is_sidechain] =
            record.pick(["type", "timestamp", "message", "cwd", "gitBranch", "sessionId", "isSidechain"]);
        context.cwd = cwd.non_empty_text();
        context.branch = branch.non_empty_text();
        // A sub-agent's records carry the id of its parent's session.
        context.parent = if is_sidechain.is_true() { session.non_empty_text() } else { None };

        // Bookkeeping records repeat whole messages, so the record's type counts before the message's role.
        let speaker = if kind.is_present() { kind } else { message.get("role") };
        if !speaker.is("assistant") {
            return Vec::new();
        }
        let mut writes = Vec::new();
        for block in message.get("content").items() {
            let [kind, call, tool, input] = block.pick(["type", "id", "name", "input"]);
            if kind.is("tool_use")
                && let Some(path) = written_path(tool, input)
            {
                writes.push(RequestedWrite { path, at, call });
            }
        }
        writes
    }
}

/// The file that a call of `tool` writes, if it writes one.
fn written_path(tool: Json, input: Json) -> Option<String> {
    let tool = tool.text().unwrap_or_default().to_lowercase();
    if !WRITING_TOOLS.contains(&tool.as_str()) {
        return None;
    }
    let paths = input.pick(["file_path", "notebook_path", "path"]);
    paths.into_iter().find_map(Json::non_empty_text)
}
