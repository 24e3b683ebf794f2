//! OpenClaw, which is read for its file writes only.

use camino::{Utf8Path, Utf8PathBuf};

use crate::agents::Environment;
use crate::formats::writes::{Author, Requested, Rows, Surroundings, patched_paths};
use crate::json::Json;

static ROWS: Rows = Rows {
    pattern: "agents/*/agent/openclaw-agent.sqlite",
    // A table that has been emptied counts from 1 again.
    records: "SELECT rowid, session_id, seq, event_json, event_zstd FROM transcript_events
        WHERE rowid > iif(?1 > (SELECT max(rowid) FROM transcript_events), 0, ?1) AND ?2 IS NOT NULL ORDER BY rowid",
    header: Some("SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ?1 ORDER BY seq LIMIT 1"),
};

pub(super) struct OpenClaw;

impl OpenClaw {
    pub(super) fn home(environment: Environment) -> Option<Utf8PathBuf> {
        environment("OPENCLAW_STATE_DIR")
            .map(Into::into)
            .or_else(|| Some(Utf8PathBuf::from(environment("HOME")?).join(".openclaw")))
    }
}

impl Author for OpenClaw {
    fn logs(&self) -> &'static [&'static str] {
        &["agents/*/sessions/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        Some(log.file_name().filter(|name| !name.contains(".reset."))?.strip_suffix(".jsonl")?.into())
    }

    fn rows(&self) -> Option<&'static Rows> {
        Some(&ROWS)
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"toolCall\"", "\"tool_use\"", "\"cwd\""]
    }

    fn requests<'a>(&self, record: Json<'a>, surroundings: &mut Surroundings) -> Vec<Requested<'a>> {
        let [kind, at, cwd, message] = record.pick(["type", "timestamp", "cwd", "message"]);
        if kind.is("session") {
            surroundings.cwd = cwd.word();
        }
        let blocks =
            message.get("content").items().filter(|_| kind.is("message") && message.get("role").is("assistant"));
        let requests = blocks.flat_map(|block| {
            let [kind, call, name, input, arguments] = block.pick(["type", "id", "name", "input", "arguments"]);
            let [patch, named @ ..] =
                if input.is_set() { input } else { arguments }.pick(["input", "file_path", "path", "file"]);
            let paths = match name.text().unwrap_or_default().to_lowercase().as_str() {
                _ if !kind.is("toolCall") && !kind.is("tool_use") => Vec::new(),
                "write" | "edit" | "multiedit" | "create" => {
                    named.into_iter().find_map(Json::word).into_iter().collect()
                }
                "apply_patch" => patched_paths(patch),
                _ => Vec::new(),
            };
            paths.into_iter().map(move |path| Requested { path, at, call })
        });
        requests.collect()
    }
}
