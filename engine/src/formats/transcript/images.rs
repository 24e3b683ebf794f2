//! Finds the images in a record, and checks their data.
//!
//! An agent sends its whole history with each prompt, so one image that the API refuses stops the session for good.

use std::ops::Range;

use memchr::memmem;

use super::outline::Record;
use crate::json::{Json, Tape};

/// Enough for a block within a tool's result, within a list of messages.
const DEPTH: usize = 6;

/// The text that takes the place of a refused image.
pub(crate) const REMOVED_IMAGE_TEXT: &str = "[An invalid image was removed here.]";

/// How the base64 form of each kind of image that the APIs take starts.
const SIGNATURES: [(&str, &str); 4] =
    [("image/png", "iVBORw0KGg"), ("image/jpeg", "/9j/"), ("image/gif", "R0lGOD"), ("image/webp", "UklGR")];

/// Visits each block of `block_type` within `value`, with its place in the file.
pub(crate) fn visit_blocks(record: &Record, value: Json, block_type: &str, visit: &mut dyn FnMut(Json, Range<u64>)) {
    // Blocks lie deeper than records are indexed. Few records have an image, so only those are parsed again.
    if value.is_string() || memmem::find(value.raw(), block_type.as_bytes()).is_none() {
        return;
    }
    let origin = record.range_of(value).start;
    let mut tape = Tape::new(DEPTH);
    let mut pending = Vec::from_iter(tape.parse(value.raw()));
    while let Some(value) = pending.pop() {
        let [kind, content, output] = value.pick(["type", "content", "output"]);
        if kind.is(block_type) {
            visit(value, origin + value.span().start as u64..origin + value.span().end as u64);
        }
        pending.extend(value.items().chain(content.items()).chain(output.items()));
    }
}

/// The media type of an image in base64. `None` if the text is not base64, or not an image that the APIs take.
pub(crate) fn media_type_of(base64: &[u8]) -> Option<&'static str> {
    let digits = base64.strip_suffix(b"==").or(base64.strip_suffix(b"=")).unwrap_or(base64);
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    if !base64.len().is_multiple_of(4) || !digits.iter().all(is_digit) {
        return None;
    }
    let (media_type, _) = SIGNATURES.iter().find(|(_, start)| base64.starts_with(start.as_bytes()))?;
    Some(media_type)
}
