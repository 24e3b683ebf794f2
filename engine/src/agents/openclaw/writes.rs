//! Finds the files that OpenClaw's tool calls write. Its records are in JSONL files or in a database.

use camino::Utf8Path;

use super::OpenClaw;
use crate::agents::apply_patch::patched_paths;
use crate::formats::writes::{RequestedWrite, Rows, WriteContext, WriteParser};
use crate::json::Json;

static ROWS: Rows = Rows {
    pattern: "agents/*/agent/openclaw-agent.sqlite",
    // A table that has been emptied counts from 1 again, so a cursor past its end starts over.
    records: "SELECT rowid, session_id, seq, event_json, event_zstd FROM transcript_events
        WHERE rowid > iif(?1 > (SELECT max(rowid) FROM transcript_events), 0, ?1) AND ?2 IS NOT NULL ORDER BY rowid",
    header: Some("SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ?1 ORDER BY seq LIMIT 1"),
};

impl WriteParser for OpenClaw {
    fn logs(&self) -> &'static [&'static str] {
        &["agents/*/sessions/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        let name = log.file_name()?;
        if name.contains(".reset.") {
            return None;
        }
        name.strip_suffix(".jsonl").map(String::from)
    }

    fn rows(&self) -> Option<&'static Rows> {
        Some(&ROWS)
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"toolCall\"", "\"tool_use\"", "\"cwd\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [kind, at, cwd, message] = record.pick(["type", "timestamp", "cwd", "message"]);
        if kind.is("session") {
            context.cwd = cwd.non_empty_text();
        }
        let mut writes = Vec::new();
        if kind.is("message") && message.get("role").is("assistant") {
            for block in message.get("content").items() {
                for path in written_paths(block) {
                    writes.push(RequestedWrite { path, at, call: block.get("id") });
                }
            }
        }
        writes
    }
}

/// The files that one block of a reply writes.
fn written_paths(block: Json) -> Vec<String> {
    let [kind, tool, input, arguments] = block.pick(["type", "name", "input", "arguments"]);
    if !kind.is("toolCall") && !kind.is("tool_use") {
        return Vec::new();
    }
    let arguments = if input.is_set() { input } else { arguments };
    match tool.text().unwrap_or_default().to_lowercase().as_str() {
        "write" | "edit" | "multiedit" | "create" => {
            let path = arguments.pick(["file_path", "path", "file"]).into_iter().find_map(Json::non_empty_text);
            Vec::from_iter(path)
        }
        "apply_patch" => patched_paths(arguments.get("input")),
        _ => Vec::new(),
    }
}
