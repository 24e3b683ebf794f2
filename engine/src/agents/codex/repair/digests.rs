//! The digests of a rollout's items. A message of plain text has the same digest as its echo, which can replace it.

use super::echo::Speaker;
use crate::formats::transcript::{MessageDigest, MessageHasher};
use crate::json::Json;

fn hasher_for(speaker: Speaker) -> MessageHasher {
    MessageHasher::new(if speaker == Speaker::User { "user" } else { "assistant" })
}

pub(super) fn of_echo(speaker: Speaker, text: Json) -> MessageDigest {
    let mut hasher = hasher_for(speaker);
    hasher.add(text);
    hasher.finish()
}

pub(super) fn of_message(speaker: Speaker, item: Json) -> MessageDigest {
    let mut hasher = hasher_for(speaker);
    for block in item.get("content").items() {
        let text = block.get("text");
        hasher.add(if text.is_string() { text } else { block });
    }
    hasher.finish()
}

/// `None` unless the item is a tool's call or its output.
pub(super) fn of_tool_item(item: Json) -> Option<MessageDigest> {
    let [call_id, name, arguments, input, output] = item.pick(["call_id", "name", "arguments", "input", "output"]);
    if !call_id.is_string() {
        return None;
    }
    let mut hasher = MessageHasher::new("tool");
    for value in [name, arguments, input, output] {
        hasher.add(value);
    }
    Some(hasher.finish())
}

pub(super) fn of_compaction(payload: Json) -> MessageDigest {
    let mut hasher = MessageHasher::new("compaction");
    for value in payload.pick(["message", "replacement_history"]) {
        hasher.add(value);
    }
    hasher.finish()
}
