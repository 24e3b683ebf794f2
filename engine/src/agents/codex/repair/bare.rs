//! Converts the rollouts of versions before September 2025, which Codex no longer opens.
//!
//! Their header and their items are written *bare*, without the `type` and `payload` around them. A conversion moves
//! byte offsets, which is safe because nothing can have forked such a file.

use std::ops::Range;

use serde_json::json;

use super::echo::{Speaker, first_text};
use super::unknown::is_item;
use crate::formats::transcript::{Piece, Record, Replacement};
use crate::json::Json;
use crate::model::Time;

pub(super) struct BareRecord {
    /// Where the object is in the file.
    range: Range<u64>,
    pub line: u32,
    pub kind: BareKind,
}

pub(super) enum BareKind {
    Header,
    /// A note of the session's state, which holds nothing that a resume needs.
    State,
    /// An item of the model's input. A message has its speaker and the place of its text, for the screen's copy.
    Item(Option<(Speaker, Range<u64>)>),
}

impl BareRecord {
    /// `None` unless a record that has no payload is of this format. `speaker` is that of the message that it holds.
    pub(super) fn read(record: &Record, speaker: Option<Speaker>) -> Option<Self> {
        let [kind, id, at, record_type, content] =
            record.json.pick(["type", "id", "timestamp", "record_type", "content"]);
        let kind = if is_item(kind) {
            BareKind::Item(speaker.zip(first_text(content).map(|text| record.range_of(text))))
        } else if record_type.is("state") {
            BareKind::State
        } else if !kind.is_present() && id.is_string() && at.is_string() {
            BareKind::Header
        } else {
            return None;
        };
        Some(Self { range: record.range_of(record.json), line: record.line, kind })
    }

    /// Puts the record in today's form. `header` takes the place of a bare one.
    pub(super) fn convert(&self, at: Time, header: &[Piece]) -> Vec<Replacement> {
        let start = |kind: &str| format!(r#"{{"timestamp":"{at}","type":"{kind}","payload":"#);
        let replace = |pieces| vec![Replacement { range: self.range.clone(), pieces }];
        let message = match &self.kind {
            BareKind::Header => return replace(header.to_vec()),
            BareKind::State => return replace(vec![Piece::text(format!("{}{}}}", start("event_msg"), empty_event()))]),
            BareKind::Item(message) => message,
        };
        let mut after = vec![Piece::text("}")];
        if let Some((speaker, text)) = message {
            let event = if *speaker == Speaker::User { "user_message" } else { "agent_message" };
            let before_text = format!("\n{}{{\"type\":\"{event}\",\"message\":", start("event_msg"));
            after.extend([Piece::text(before_text), Piece::Keep(text.clone()), Piece::text("}}")]);
        }
        let before = vec![Piece::text(start("response_item"))];
        vec![Replacement::insertion(self.range.start, before), Replacement::insertion(self.range.end, after)]
    }
}

/// The payload of an event that has no effect.
pub(super) fn empty_event() -> serde_json::Value {
    json!({"type": "token_count", "info": null})
}

/// The directory in the context that Codex gives the model. A bare header does not name it.
pub(super) fn directory_in(item: Json) -> Option<String> {
    let text = first_text(item.get("content"))?.text()?;
    let context = text.strip_prefix("<environment_context>")?;
    let (_, rest) = context.split_once("<cwd>").or_else(|| context.split_once("Current working directory: "))?;
    Some(rest.lines().next()?.split("</cwd>").next()?.to_owned())
}
