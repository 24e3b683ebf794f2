//! Finds the files that Copilot's tool calls write.

use camino::Utf8Path;

use super::Copilot;
use super::store::LOG_FILE;
use crate::agents::apply_patch::patched_paths;
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

impl WriteParser for Copilot {
    fn logs(&self) -> &'static [&'static str] {
        &["session-state/*/events.jsonl"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        if log.file_name()? == LOG_FILE { log.parent()?.file_name().map(String::from) } else { None }
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"toolRequests\"", "\"cwd\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [kind, at, data] = record.pick(["type", "timestamp", "data"]);
        let place = if kind.is("session.context_changed") { data } else { data.get("context") };
        if let Some(cwd) = place.get("cwd").non_empty_text() {
            context.cwd = Some(cwd);
            context.branch = place.get("branch").non_empty_text();
        }
        let mut writes = Vec::new();
        for request in data.get("toolRequests").items() {
            let [call, tool, arguments] = request.pick(["toolCallId", "name", "arguments"]);
            writes.extend(written_paths(tool, arguments).into_iter().map(|path| RequestedWrite { path, at, call }));
        }
        writes
    }
}

fn written_paths(tool: Json, arguments: Json) -> Vec<String> {
    let [path, command, input, patch] = arguments.pick(["path", "command", "input", "patch"]);
    match tool.text().as_deref() {
        Some("create" | "edit" | "str_replace" | "insert") => Vec::from_iter(path.non_empty_text()),
        // Earlier versions have one tool for reading and writing.
        Some("str_replace_editor") if !command.is("view") => Vec::from_iter(path.non_empty_text()),
        Some("apply_patch") => [arguments, input, patch].into_iter().flat_map(patched_paths).collect(),
        _ => Vec::new(),
    }
}
