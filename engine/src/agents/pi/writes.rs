//! Finds the files that pi's tool calls write.

use camino::Utf8Path;

use super::Pi;
use super::store::session_of_file;
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

impl WriteParser for Pi {
    fn logs(&self) -> &'static [&'static str] {
        &["sessions/*/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        Some(session_of_file(log.file_name()?)?.to_string())
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"toolCall\"", "\"session\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [kind, at, cwd, message] = record.pick(["type", "timestamp", "cwd", "message"]);
        if kind.is("session") {
            context.cwd = cwd.non_empty_text();
        }
        let mut writes = Vec::new();
        for block in message.get("content").items() {
            let [kind, call, tool, arguments] = block.pick(["type", "id", "name", "arguments"]);
            if kind.is("toolCall")
                && (tool.is("write") || tool.is("edit"))
                && let Some(path) = arguments.get("path").text()
                // pi expands `~`, and the log does not say to what.
                && !path.starts_with("~/")
            {
                writes.push(RequestedWrite { path: path.strip_prefix('@').unwrap_or(&path).to_owned(), at, call });
            }
        }
        writes
    }
}
