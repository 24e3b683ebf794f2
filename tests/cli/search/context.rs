//! How much of its context a pane has used.

use serde_json::{Value, json};

use super::{id, record, tool_output};
use crate::rig::{Rig, append};

#[test]
fn status_and_top_follow_the_latest_reply_and_a_compaction() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("api", "claude");
    let add = |record: String| append(rig.claude_transcript(&session), record.replace(&id(1), &session));
    let usage = |cached: u64| json!({"content": [], "usage": {"input_tokens": 300, "cache_read_input_tokens": cached}});
    assert_eq!(rig.pane("api")["context"], Value::Null);

    add(record(1, "assistant", usage(10_000)));
    add(record(1, "assistant", usage(42_000)));
    add(record(1, "assistant", usage(5)).replacen('{', "{\"isSidechain\":true,", 1));
    add(tool_output(1, &"long ".repeat(20_000)));
    assert_eq!(rig.pane("api")["context"], json!({"tokens": 42_300, "limit": null}));
    assert!(rig.ok(&["status"]).contains("42.3k"));
    rig.window(&["top"]).see("42.3k").press("q");

    add("{\"type\":\"system\",\"subtype\":\"compact_boundary\"}\n".into());
    assert_eq!(rig.pane("api")["context"], Value::Null);
}
