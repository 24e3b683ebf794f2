//! Finds the files that Codex's tool calls write.

use camino::Utf8Path;

use super::Codex;
use super::store::FileName;
use crate::agents::apply_patch::patched_paths;
use crate::formats::writes::{RequestedWrite, WriteContext, WriteParser};
use crate::json::Json;

impl WriteParser for Codex {
    fn logs(&self) -> &'static [&'static str] {
        &["sessions/*/*/*/*", "archived_sessions/*"]
    }

    /// A compressed log, `.jsonl.zst`, is not read for writes.
    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        let name = log.file_name().filter(|name| name.ends_with(".jsonl"))?;
        Some(FileName::parse(name)?.session.into())
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"FileChange\"", "\"apply_patch\"", "\"session_meta\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [kind, at, ordinal, payload] = record.pick(["type", "timestamp", "ordinal", "payload"]);
        let [item, tool, input, call, cwd, git, parent] =
            payload.pick(["item", "name", "input", "call_id", "cwd", "git", "parent_thread_id"]);
        if kind.is("session_meta") && context.cwd.is_none() {
            context.cwd = cwd.non_empty_text();
            context.branch = git.get("branch").non_empty_text();
            context.parent = parent.non_empty_text();
        }

        let mut paths = Vec::new();
        if item.get("type").is("FileChange") {
            for (path, change) in item.get("changes").members() {
                paths.extend(path.non_empty_text());
                paths.extend(change.get("move_path").non_empty_text());
            }
        }
        // Versions that do not number their records log no `FileChange`, so there the patch itself is read.
        if tool.is("apply_patch") && !ordinal.is_present() {
            paths.extend(patched_paths(input));
        }
        paths.into_iter().map(|path| RequestedWrite { path, at, call }).collect()
    }
}
