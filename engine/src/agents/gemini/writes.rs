//! Finds the files that Gemini CLI's tool calls write.

use camino::Utf8Path;

use super::transcript::directory_in;
use super::{Gemini, texts};
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

impl WriteParser for Gemini {
    fn logs(&self) -> &'static [&'static str] {
        &["tmp/*/chats/*"]
    }

    /// A name has only the start of the id, so the layout reads that from the log.
    fn session_of_log(&self, _log: &Utf8Path) -> Option<String> {
        None
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"toolCalls\"", texts::CONTEXT_TAG]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [content, calls, set] = record.pick(["content", "toolCalls", "$set"]);
        if let Some(directory) = directory_in(content, set.get("messages")) {
            context.cwd = Some(directory);
        }
        let mut writes = Vec::new();
        for item in calls.items() {
            let [call, tool, arguments, status, at, shown] =
                item.pick(["id", "name", "args", "status", "timestamp", "resultDisplay"]);
            // A call is logged in each of its states, and only the last one counts.
            if !(tool.is("write_file") || tool.is("replace")) || !status.is("success") {
                continue;
            }
            // The argument may be relative to a directory that the log does not name.
            let paths = [shown.get("filePath"), arguments.get("file_path")];
            if let Some(path) = paths.into_iter().find_map(Json::non_empty_text) {
                writes.push(RequestedWrite { path, at, call });
            }
        }
        writes
    }
}
