//! Finds the images that the API refuses, and overwrites them in place.

use std::ops::Range;

use serde_json::json;

use crate::formats::transcript::{Effect, Piece, REMOVED_IMAGE_TEXT, Record, Replacement, media_type_of, visit_blocks};
use crate::json::Json;

/// Fits into the shortest block of an image.
const SHORT_NOTICE: &str = "[lost]";

pub(super) struct InvalidImage {
    /// Where its block is in the file.
    pub range: Range<u64>,
    pub line: u32,
    pub effect: Effect,
}

/// The invalid images in an item, or in a list of items.
pub(super) fn invalid_images(record: &Record, items: Json) -> Vec<InvalidImage> {
    let mut images = Vec::new();
    visit_blocks(record, items, "input_image", &mut |block, range| {
        if let Some(effect) = block.get("image_url").text().and_then(|url| effect_of(&url)) {
            images.push(InvalidImage { range, line: record.line, effect });
        }
    });
    images
}

/// On a resume, Codex puts a notice in place of a remote image or of data that it cannot decode. It sends any other
/// text as the URL, and the API refuses that. `None` for a valid image.
fn effect_of(url: &str) -> Option<Effect> {
    let scheme = url.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    match scheme.as_deref() {
        Some("http" | "https") => None,
        Some("data") => {
            let is_valid = url.split_once(";base64,").is_some_and(|(_, data)| media_type_of(data.as_bytes()).is_some());
            if is_valid { None } else { Some(Effect::SelfMended) }
        }
        _ => Some(Effect::StopsAgent),
    }
}

impl InvalidImage {
    /// A notice of the same length as the image's block.
    pub(super) fn overwrite(&self) -> Replacement {
        let room = self.range.end - self.range.start;
        let notice = |text: &str| Piece::text(json!({"type": "input_text", "text": text}).to_string());
        let notice = notice(if notice(REMOVED_IMAGE_TEXT).len() <= room { REMOVED_IMAGE_TEXT } else { SHORT_NOTICE });
        let padding = Piece::Spaces(room.saturating_sub(notice.len()));
        Replacement { range: self.range.clone(), pieces: vec![notice, padding] }
    }
}
