//! Finds the files that OpenCode's tool calls write.

use camino::Utf8Path;

use super::OpenCode;
use crate::agents::apply_patch::patched_paths;
use crate::formats::writes::{RequestedWrite, Rows, WriteContext, WriteParser};
use crate::json::Json;

/// Parts have no index by time, so they are reached through the messages of the six hours before the cursor.
static WRITES: Rows = Rows {
    pattern: "",
    records: "SELECT part.time_updated, session.id, 0, json_object('id', part.id, 'at', part.time_created,
            'cwd', directory, 'parent', parent_id,
            'path', part.data ->> '$.state.input.filePath', 'patch', part.data ->> '$.state.input.patchText'), NULL
        FROM session CROSS JOIN message ON message.session_id = session.id CROSS JOIN part ON message_id = message.id
        WHERE message.time_created > max(?1 - 21600000, ?2) AND part.time_updated >= ?1
            AND iif(json_valid(part.data), part.data ->> 'tool', NULL) IN ('write', 'edit', 'multiedit', 'patch', 'apply_patch')",
    header: None,
};

impl WriteParser for OpenCode {
    fn logs(&self) -> &'static [&'static str] {
        &[]
    }

    fn session_of_log(&self, _log: &Utf8Path) -> Option<String> {
        None
    }

    fn rows(&self) -> Option<&'static Rows> {
        Some(&WRITES)
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"path\""]
    }

    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>> {
        let [call, at, cwd, parent, path, patch] = record.pick(["id", "at", "cwd", "parent", "path", "patch"]);
        context.cwd = cwd.non_empty_text();
        context.parent = parent.non_empty_text();

        let mut paths = Vec::from_iter(path.non_empty_text());
        paths.extend(patched_paths(patch));
        paths.into_iter().map(|path| RequestedWrite { path, at, call }).collect()
    }
}
