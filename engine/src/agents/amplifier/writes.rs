//! Finds the files that Amplifier's tool calls write.
//!
//! Each write is logged twice: as `tool:pre` with the path that the model gave, and then as `artifact:write` with the
//! absolute path. The second record counts only if the path in the first could not be resolved.

use camino::{Utf8Path, Utf8PathBuf};

use super::Amplifier;
use super::store::METADATA_FILE;
use crate::formats::transcript::keep_first;
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

impl WriteParser for Amplifier {
    fn logs(&self) -> &'static [&'static str] {
        &["projects/*/sessions/*/events.jsonl"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        log.parent()?.file_name().map(String::from)
    }

    fn context_file(&self, log: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(log.with_file_name(METADATA_FILE))
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"tool:pre\"", "\"artifact:write\"", "\"working_dir\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [event, at, data, cwd_in_metadata] = record.pick(["event", "ts", "data", "working_dir"]);
        let [tool, input, call, absolute_path, config, parent] =
            data.pick(["tool_name", "tool_input", "tool_call_id", "path", "raw", "parent_id"]);
        let cwd = if event.is("session:config") { config.get("working_dir") } else { cwd_in_metadata };
        keep_first(&mut context.cwd, cwd);
        keep_first(&mut context.parent, parent);

        let path = if event.is("tool:pre") {
            path_of_call(tool, input, context)
        } else if event.is("artifact:write") {
            path_of_artifact(absolute_path, context)
        } else {
            None
        };
        match path {
            Some(path) => vec![RequestedWrite { path, at, call }],
            None => Vec::new(),
        }
    }
}

/// The file that an `artifact:write` record names, if the call before it left its path unresolved.
fn path_of_artifact(absolute_path: Json, context: &mut WriteContext) -> Option<String> {
    if !context.has_unresolved_path {
        return None;
    }
    let path = absolute_path.non_empty_text()?;
    context.has_unresolved_path = false;
    Some(path)
}

/// The file that a tool call writes, if it writes one and its path can be resolved.
fn path_of_call(tool: Json, input: Json, context: &mut WriteContext) -> Option<String> {
    context.has_unresolved_path = false;
    if !tool.is("write_file") && !tool.is("edit_file") {
        return None;
    }
    let path = input.get("file_path").non_empty_text()?;
    let is_relative = !path.starts_with('/');
    if path.starts_with('~') || (is_relative && context.cwd.is_none()) {
        context.has_unresolved_path = true;
        return None;
    }
    Some(path)
}
