//! Looking into an indexed line. Whatever is absent acts as an empty value, so lookups chain.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::Visitor;

use super::{Tape, Token};

const ABSENT: usize = usize::MAX;

#[derive(Clone, Copy)]
pub struct Json<'a> {
    tape: &'a Tape,
    line: &'a [u8],
    index: usize,
}

impl<'a> Json<'a> {
    pub(super) fn root(tape: &'a Tape, line: &'a [u8]) -> Self {
        Self { tape, line, index: 0 }
    }

    fn token(self) -> Token {
        self.tape.tokens.get(self.index).copied().unwrap_or(Token { start: 0, end: 0, next: 0 })
    }

    /// Where it is in its line.
    pub fn span(self) -> Range<usize> {
        self.token().start as usize..self.token().end as usize
    }

    /// As it is spelt.
    pub fn raw(self) -> &'a [u8] {
        &self.line[self.span()]
    }

    pub fn is_present(self) -> bool {
        self.index != ABSENT
    }

    /// Present, and not null.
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

    pub fn integer(self) -> Option<i64> {
        str::from_utf8(self.raw()).ok()?.parse().ok()
    }

    /// A string's text, in which a lone surrogate has the bytes of its code point.
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        let [b'"', text @ .., _] = self.raw() else { return None };
        if !text.contains(&b'\\') {
            return Some(text.into());
        }
        serde_json::Deserializer::from_slice(self.raw()).deserialize_bytes(Bytes).ok().map(Cow::Owned)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        Some(match self.bytes()? {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        })
    }

    /// A string that is not empty.
    pub fn word(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    pub fn is(self, word: &str) -> bool {
        self.bytes().is_some_and(|text| *text == *word.as_bytes())
    }

    fn children(self, opener: u8) -> impl Iterator<Item = Self> {
        let end = if self.raw().first() == Some(&opener) { self.token().next as usize } else { 0 };
        let mut index = self.index.saturating_add(1);
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Self { index, ..self })?;
            index = child.token().next as usize;
            Some(child)
        })
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(b'[')
    }

    /// Keys and values.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(b'{');
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// Of a repeated key, the last counts.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut found = [Self { index: ABSENT, ..self }; N];
        for (key, value) in self.members() {
            let decoded = if self.tape.has_escaped_key { key.bytes() } else { None };
            let name = decoded.as_deref().unwrap_or(&key.raw()[1..key.raw().len() - 1]);
            if let Some(slot) = keys.iter().position(|wanted| wanted.as_bytes() == name) {
                found[slot] = value;
            }
        }
        found
    }

    pub fn get(self, key: &str) -> Self {
        self.pick([key])[0]
    }

    /// Whether any string value in it passes the test.
    pub fn any_text(self, test: &impl Fn(&str) -> bool) -> bool {
        self.text().is_some_and(|text| test(&text))
            || self.items().chain(self.members().map(|(_, value)| value)).any(|value| value.any_text(test))
    }
}

struct Bytes;

impl Visitor<'_> for Bytes {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}
