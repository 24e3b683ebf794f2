//! A message as the screen got it. A prompt's echo follows the model's copy, and a reply's echo comes before it.

use std::ops::Range;

use crate::formats::interner::hash;
use crate::formats::transcript::{MessageDigest, Record};
use crate::json::Json;

/// Who a message is from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Speaker {
    User,
    Model,
}

#[derive(Clone)]
pub(super) struct Echo {
    pub speaker: Speaker,
    /// Where the message's text is in the file, as a JSON string.
    pub text: Range<u64>,
    pub text_hash: u64,
    /// The message's digest, if digests are wanted.
    pub digest: Option<MessageDigest>,
    pub line: u32,
    pub ordinal: Option<u64>,
}

impl Echo {
    /// The echo in an event's payload, and its text. `None` unless the event is about a message with text.
    pub(super) fn of_event<'a>(record: &Record, payload: Json<'a>, ordinal: Option<u64>) -> Option<(Self, Json<'a>)> {
        let [event, message, item] = payload.pick(["type", "message", "item"]);
        let [item_type, content] = item.pick(["type", "content"]);
        let (speaker, text) = match (&*event.bytes()?, item_type.bytes().as_deref()) {
            (b"user_message", _) if message.is_string() => (Speaker::User, message),
            (b"item_completed", Some(b"UserMessage")) => (Speaker::User, first_text(content)?),
            (b"item_completed", Some(b"AgentMessage")) => (Speaker::Model, first_text(content)?),
            _ => return None,
        };
        let line = record.line;
        Some((
            Self { speaker, text: record.range_of(text), text_hash: hash_text(text), digest: None, line, ordinal },
            text,
        ))
    }
}

pub(super) fn first_text(content: Json) -> Option<Json> {
    content.items().map(|block| block.get("text")).find(|text| text.is_string())
}

pub(super) fn hash_text(text: Json) -> u64 {
    hash(&text.bytes().unwrap_or_default())
}
