//! The strings of a record that a search looks through.

use std::borrow::Cow;

use crate::formats::transcript::{Body, Format, Passage};
use crate::json::Json;

/// The keys under which agents keep the model's reasoning in a form that only its provider can read.
const OPAQUE_KEYS: [&[u8]; 5] = [
    b"\"signature\"",
    b"\"thoughtSignature\"",
    b"\"thinkingSignature\"",
    b"\"textSignature\"",
    b"\"encrypted_content\"",
];
/// The keys under which they keep images.
const IMAGE_KEYS: [&[u8]; 3] = [b"\"data\"", b"\"image_url\"", b"\"url\""];
/// A string that starts with this many bytes and no space is taken for encoded data, if its key is one of those.
const MIN_ENCODED_BYTES: usize = 256;

pub(super) enum Text<'a> {
    /// A JSON string.
    Encoded(Json<'a>),
    Plain(&'a str),
}

impl<'a> Text<'a> {
    pub(super) fn decoded(&self) -> Cow<'a, str> {
        match *self {
            Self::Encoded(string) => string.text().unwrap_or_default(),
            Self::Plain(text) => text.into(),
        }
    }
}

/// Visits the name of a passage's tool, and the strings of its body.
pub(super) fn of_passage(passage: &Passage, visit: &mut dyn FnMut(Text)) {
    if let Some(tool) = passage.tool {
        of_value(tool, visit);
    }
    match &passage.body {
        Body::Json(value) => of_value(*value, visit),
        Body::Text(text) => visit(Text::Plain(text)),
    }
    passage.with_inner_json(|inner| {
        of_value(inner, &mut |text| visit(Text::Plain(&text.decoded())));
    });
}

/// Visits what `--keyword` searches.
pub(super) fn of_message(format: &dyn Format, record: Json, visit: &mut dyn FnMut(Text)) {
    if let Some(message) = format.message(record) {
        of_value(message.searchable, visit);
    }
}

/// Visits each string within a value, but no key.
pub(super) fn of_value(value: Json, visit: &mut dyn FnMut(Text)) {
    if value.is_string() {
        return visit(Text::Encoded(value));
    }
    for item in value.items() {
        of_value(item, visit);
    }
    for (key, member) in value.members() {
        if !is_encoded_data(key, member) {
            of_value(member, visit);
        }
    }
}

/// Nearly any short word is somewhere in a long stretch of base64.
fn is_encoded_data(key: Json, value: Json) -> bool {
    let is_unspaced = || value.raw().get(..MIN_ENCODED_BYTES).is_some_and(|start| !start.contains(&b' '));
    value.is_string() && (OPAQUE_KEYS.contains(&key.raw()) || IMAGE_KEYS.contains(&key.raw())) && is_unspaced()
}
