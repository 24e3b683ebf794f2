//! The few values that are kept from one record.

use std::borrow::Cow;

/// A longer value is cut to this many bytes of JSON text.
pub(super) const MAX_VALUE_BYTES: usize = 128 * 1024;

/// A member to keep. Arrays are looked through, and the first value found for a slot wins.
pub struct Field {
    pub(super) key: &'static str,
    pub(super) slot: usize,
    pub(super) members: &'static [Field],
}

impl Field {
    pub const fn leaf(key: &'static str, slot: usize) -> Self {
        Self { key, slot, members: &[] }
    }

    pub const fn branch(key: &'static str, slot: usize, members: &'static [Field]) -> Self {
        Self { key, slot, members }
    }

    fn slots(fields: &[Field]) -> usize {
        let needed = |field: &Field| Self::slots(field.members).max(field.slot + 1);
        fields.iter().map(needed).max().unwrap_or(0)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Absent,
    Text,
    Scalar,
    Container,
}

#[derive(Clone, Default)]
pub(super) struct Slot {
    pub kind: Kind,
    /// A string's bytes between its quotes, still escaped, or a scalar's spelling.
    pub raw: Vec<u8>,
}

pub struct Fields(pub(super) Vec<Slot>);

impl Fields {
    pub(super) fn new(fields: &[Field]) -> Self {
        Self(vec![Slot::default(); Field::slots(fields)])
    }

    /// Present, and not null.
    pub fn has(&self, slot: usize) -> bool {
        self.0[slot].kind != Kind::Absent && self.scalar(slot) != Some(b"null")
    }

    pub fn is_true(&self, slot: usize) -> bool {
        self.scalar(slot) == Some(b"true")
    }

    pub fn integer(&self, slot: usize) -> Option<i64> {
        str::from_utf8(self.scalar(slot)?).ok()?.parse().ok()
    }

    fn scalar(&self, slot: usize) -> Option<&[u8]> {
        let slot = &self.0[slot];
        (slot.kind == Kind::Scalar).then_some(&slot.raw)
    }

    /// A string's text. `None` for any other value.
    pub fn text(&self, slot: usize) -> Option<Cow<'_, str>> {
        let Slot { kind: Kind::Text, raw } = &self.0[slot] else { return None };
        if !raw.contains(&b'\\') {
            return Some(String::from_utf8_lossy(raw));
        }
        // A value that was cut may end inside an escape, of which a surrogate pair is the longest.
        let longest_escape = if raw.len() == MAX_VALUE_BYTES { 12 } else { 0 };
        (0..=longest_escape).find_map(|cut| {
            let quoted = [b"\"", &raw[..raw.len() - cut], b"\""].concat();
            serde_json::from_slice(&quoted).ok().map(Cow::Owned)
        })
    }
}
