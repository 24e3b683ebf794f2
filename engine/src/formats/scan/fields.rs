//! How an agent names the fields that it needs from a record, and the values that are kept for them.

use std::borrow::Cow;

/// A longer value is cut to this many bytes of JSON text.
pub(super) const MAX_VALUE_BYTES: usize = 128 * 1024;
/// The length of an escaped surrogate pair, such as `\ud83d\ude00`.
const LONGEST_ESCAPE_BYTES: usize = 12;

/// Declares the fields that an agent's records are read by.
///
/// It defines a [`Slot`] constant for each field, and `FIELDS` for [`Shape::fields`]. Braces hold the members of a
/// nested object. Every entry ends with a comma.
///
/// ```text
/// record_fields! {
///     "type" => TYPE,
///     "message" => MESSAGE {
///         "model" => MODEL,
///     },
/// }
/// ```
macro_rules! record_fields {
    // Numbers the first slot, and goes on with its members and then with the fields after it.
    (@slots $number:expr; $key:literal => $slot:ident $({ $($members:tt)* })?, $($rest:tt)*) => {
        const $slot: $crate::formats::scan::Slot = $crate::formats::scan::Slot::new($number);
        record_fields!(@slots $number + 1; $($($members)*)? $($rest)*);
    };
    (@slots $number:expr;) => {};
    (@tree $($key:literal => $slot:ident $({ $($members:tt)* })?,)*) => {
        &[$($crate::formats::scan::Field::new($key, $slot, record_fields!(@tree $($($members)*)?)),)*]
    };
    ($($fields:tt)+) => {
        record_fields!(@slots 0; $($fields)+);
        const FIELDS: &[$crate::formats::scan::Field] = record_fields!(@tree $($fields)+);
    };
}

pub(crate) use record_fields;

/// The part of an agent's records that is read.
pub struct Shape {
    pub fields: &'static [Field],
    /// Whether the fields seen so far show that the rest of the line cannot matter.
    pub is_irrelevant: fn(&Fields) -> bool,
}

/// Where the value of one field is kept in [`Fields`].
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Slot {
    pub(crate) const fn new(number: usize) -> Self {
        Self(number)
    }
}

/// A member of a record to keep. Arrays are looked through, and the first value that is found for a slot wins.
pub struct Field {
    pub(super) key: &'static str,
    pub(super) slot: Slot,
    /// What to keep from inside the member's value.
    pub(super) members: &'static [Field],
}

impl Field {
    pub(crate) const fn new(key: &'static str, slot: Slot, members: &'static [Field]) -> Self {
        Self { key, slot, members }
    }
}

fn count_slots(fields: &[Field]) -> usize {
    fields.iter().map(|field| 1 + count_slots(field.members)).sum()
}

/// The type of JSON value that was found for a field.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum ValueKind {
    #[default]
    Absent,
    Text,
    /// A number, a boolean or null.
    Scalar,
    /// An object or an array, whose text is not kept.
    Container,
}

/// What is kept of one field.
#[derive(Clone, Default)]
pub(super) struct Value {
    pub kind: ValueKind,
    /// A string's bytes between its quotes, still escaped, or a scalar's JSON text.
    pub raw: Vec<u8>,
}

/// The values that were kept from one record.
pub struct Fields {
    /// Indexed by [`Slot`].
    values: Vec<Value>,
}

impl Fields {
    pub(super) fn new(fields: &[Field]) -> Self {
        Self { values: vec![Value::default(); count_slots(fields)] }
    }

    /// Forgets the values, and keeps their buffers for the next record.
    pub(super) fn clear(&mut self) {
        for value in &mut self.values {
            value.kind = ValueKind::Absent;
            value.raw.clear();
        }
    }

    pub(super) fn value_mut(&mut self, slot: Slot) -> &mut Value {
        &mut self.values[slot.0]
    }

    /// Whether the field is present and not null.
    pub fn has(&self, slot: Slot) -> bool {
        self.values[slot.0].kind != ValueKind::Absent && self.scalar(slot) != Some(b"null")
    }

    pub fn is_true(&self, slot: Slot) -> bool {
        self.scalar(slot) == Some(b"true")
    }

    /// Whether the field is this string.
    pub fn is(&self, slot: Slot, expected: &str) -> bool {
        self.text(slot).is_some_and(|text| text == expected)
    }

    /// The field as an integer. `None` for any other value.
    pub fn integer(&self, slot: Slot) -> Option<i64> {
        str::from_utf8(self.scalar(slot)?).ok()?.parse().ok()
    }

    fn scalar(&self, slot: Slot) -> Option<&[u8]> {
        let Value { kind: ValueKind::Scalar, raw } = &self.values[slot.0] else { return None };
        Some(raw)
    }

    /// A string's text. `None` for any other value.
    pub fn text(&self, slot: Slot) -> Option<Cow<'_, str>> {
        let Value { kind: ValueKind::Text, raw } = &self.values[slot.0] else { return None };
        if !raw.contains(&b'\\') {
            return Some(String::from_utf8_lossy(raw));
        }
        // A value that was cut may end inside an escape, so it is shortened until it decodes.
        let most_to_drop = if raw.len() == MAX_VALUE_BYTES { LONGEST_ESCAPE_BYTES } else { 0 };
        for dropped in 0..=most_to_drop {
            let quoted = [b"\"", &raw[..raw.len() - dropped], b"\""].concat();
            if let Ok(text) = serde_json::from_slice(&quoted) {
                return Some(Cow::Owned(text));
            }
        }
        None
    }
}
