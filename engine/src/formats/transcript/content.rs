//! Digests of what messages say, whatever the order of their keys, their spacing and their escapes.

use crate::json::{Json, Tape};

/// Values that are nested more deeply are hashed as they are written.
const DEPTH: usize = 32;

/// The digest of one message. It has no key, so it is kept only where the text itself may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MessageDigest(pub(super) u64);

impl MessageDigest {
    pub fn of_text(speaker: &str, text: &[u8]) -> Self {
        let mut hasher = MessageHasher::new(speaker);
        hasher.add_text(text);
        hasher.finish()
    }
}

/// Each value is hashed with its type and its length, so that no two messages give the same bytes.
pub(crate) struct MessageHasher(blake3::Hasher);

impl MessageHasher {
    pub(crate) fn new(speaker: &str) -> Self {
        let mut hasher = Self(blake3::Hasher::new());
        hasher.add_text(speaker.as_bytes());
        hasher
    }

    pub(crate) fn add_text(&mut self, text: &[u8]) {
        self.add_header(b'"', text.len());
        self.0.update(text);
    }

    pub(crate) fn add_digest(&mut self, digest: MessageDigest) {
        self.0.update(b"#").update(&digest.0.to_le_bytes());
    }

    /// Adds a value of a record. An absent one adds nothing.
    pub(crate) fn add(&mut self, value: Json) {
        if let Some(text) = value.bytes() {
            return self.add_text(&text);
        }
        // A record's own index does not reach the innermost blocks.
        let mut tape = Tape::new(DEPTH);
        tape.allows_nan = true;
        if let Some(value) = tape.parse_start(value.raw()) {
            self.add_indexed(value, DEPTH);
        }
    }

    pub(crate) fn finish(&self) -> MessageDigest {
        MessageDigest(first_word(self.0.finalize()))
    }

    fn add_indexed(&mut self, value: Json, depth_left: usize) {
        if let Some(text) = value.bytes() {
            self.add_text(&text);
        } else if value.is_object() && depth_left > 0 {
            let mut members: Vec<_> = value.members().map(|(key, value)| (key.bytes(), value)).collect();
            members.sort_by(|(key, _), (other, _)| key.cmp(other));
            self.add_header(b'{', members.len());
            for (key, value) in members {
                self.add_text(&key.unwrap_or_default());
                self.add_indexed(value, depth_left - 1);
            }
        } else if value.raw().starts_with(b"[") && depth_left > 0 {
            self.add_header(b'[', value.items().count());
            for item in value.items() {
                self.add_indexed(item, depth_left - 1);
            }
        } else if let Some(number) = str::from_utf8(value.raw()).ok().and_then(|text| text.parse::<f64>().ok()) {
            self.0.update(b"0").update(&number.to_le_bytes());
        } else {
            self.add_header(b'=', value.raw().len());
            self.0.update(value.raw());
        }
    }

    fn add_header(&mut self, kind: u8, length: usize) {
        self.0.update(&[kind]).update(&(length as u64).to_le_bytes());
    }
}

pub(super) fn first_word(hash: blake3::Hash) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = *hash.as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}
