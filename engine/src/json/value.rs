//! Looks up values in a parsed line. An absent value acts as an empty one, so lookups can be chained without checks.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::Visitor;

/// The position of a value that is not there.
const ABSENT: usize = usize::MAX;

/// Where one key or value is in its line. A container's token is followed by the tokens of its contents.
#[derive(Clone, Copy, Default)]
pub(super) struct Token {
    pub start: u32,
    pub end: u32,
    /// The position of the first token after this value and its contents.
    pub next: u32,
}

/// What the parser found in one line.
#[derive(Default)]
pub(super) struct Index {
    pub tokens: Vec<Token>,
    /// While this is false, keys can be compared without decoding them.
    pub has_escaped_key: bool,
}

/// One value of a parsed line, or the absence of one.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    index: &'a Index,
    line: &'a [u8],
    /// The position of this value's token in the index.
    position: usize,
}

impl<'a> Json<'a> {
    pub(super) fn root(index: &'a Index, line: &'a [u8]) -> Self {
        Self { index, line, position: 0 }
    }

    /// The value's token. An absent value gets an empty one.
    fn token(self) -> Token {
        self.index.tokens.get(self.position).copied().unwrap_or_default()
    }

    /// Where the value is in its line.
    pub fn span(self) -> Range<usize> {
        self.token().start as usize..self.token().end as usize
    }

    /// The value's JSON text.
    pub fn raw(self) -> &'a [u8] {
        &self.line[self.span()]
    }

    /// Whether the value is there, even if it is null.
    pub fn is_present(self) -> bool {
        self.position != ABSENT
    }

    /// Whether the value is present and not null.
    pub fn is_set(self) -> bool {
        !matches!(self.raw(), b"" | b"null")
    }

    pub fn is_true(self) -> bool {
        self.raw() == b"true"
    }

    pub fn is_object(self) -> bool {
        self.raw().starts_with(b"{")
    }

    pub fn is_string(self) -> bool {
        self.raw().starts_with(b"\"")
    }

    /// The value as an integer. `None` for any other value.
    pub fn integer(self) -> Option<i64> {
        str::from_utf8(self.raw()).ok()?.parse().ok()
    }

    /// A string's decoded bytes. A lone surrogate is encoded like any other code point, so they may not be UTF-8.
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        let [b'"', text @ .., _] = self.raw() else { return None };
        if !text.contains(&b'\\') {
            return Some(text.into());
        }
        // The tape has checked the string's escapes, so decoding is not expected to fail.
        let decoded = serde_json::Deserializer::from_slice(self.raw()).deserialize_bytes(BytesVisitor).ok()?;
        Some(Cow::Owned(decoded))
    }

    /// A string's text, with replacement characters for whatever is not UTF-8.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.bytes()? {
            Cow::Borrowed(bytes) => Some(String::from_utf8_lossy(bytes)),
            Cow::Owned(bytes) => Some(Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())),
        }
    }

    /// A string's text, unless it is empty.
    pub fn non_empty_text(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// Whether the value is this string.
    pub fn is(self, expected: &str) -> bool {
        self.bytes().is_some_and(|text| *text == *expected.as_bytes())
    }

    /// The tokens directly inside this value, if it is a container that starts with `opener`.
    fn children(self, opener: u8) -> impl Iterator<Item = Self> {
        let end = if self.raw().first() == Some(&opener) { self.token().next as usize } else { 0 };
        let mut position = self.position.saturating_add(1);
        std::iter::from_fn(move || {
            if position >= end {
                return None;
            }
            let child = Self { position, ..self };
            position = child.token().next as usize;
            Some(child)
        })
    }

    /// An array's items. Any other value has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(b'[')
    }

    /// An object's keys and values. Any other value has none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(b'{');
        std::iter::from_fn(move || {
            let key = children.next()?;
            let value = children.next()?;
            Some((key, value))
        })
    }

    /// Looks up several keys in one pass. If a key is repeated, its last value counts.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut found = [Self { position: ABSENT, ..self }; N];
        for (key, value) in self.members() {
            let decoded = if self.index.has_escaped_key { key.bytes() } else { None };
            let unquoted = &key.raw()[1..key.raw().len() - 1];
            let name = decoded.as_deref().unwrap_or(unquoted);
            if let Some(slot) = keys.iter().position(|wanted| wanted.as_bytes() == name) {
                found[slot] = value;
            }
        }
        found
    }

    /// Looks up one key. Use [`Self::pick`] for several, since each call walks all members.
    pub fn get(self, key: &str) -> Self {
        self.pick([key])[0]
    }

    /// Whether this value, or any string value inside it, passes the test.
    pub fn any_text(self, test: &impl Fn(&str) -> bool) -> bool {
        if let Some(text) = self.text() {
            return test(&text);
        }
        self.items().any(|item| item.any_text(test)) || self.members().any(|(_, value)| value.any_text(test))
    }
}

/// Makes serde_json decode a string to bytes, in which it allows lone surrogates.
struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = Vec<u8>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}
