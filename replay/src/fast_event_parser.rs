//! The fast path for parsing a corpus's events.
//!
//! This parser accepts only JSON exactly as paneward writes it: no white space, no escapes, and every field in its
//! declared order. A line that a person has edited is left to serde_json. The `inline(always)` attributes turn each
//! expected name and bracket into a comparison with a constant.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Visitor};

/// `None` if the text must go to serde_json instead. Any value that is returned is the one that serde_json would give.
pub fn from_str<'a, T: de::Deserialize<'a>>(text: &'a str) -> Option<T> {
    if has_control_or_escape(text) {
        return None;
    }
    let mut reader = Reader { rest: text };
    match T::deserialize(&mut reader) {
        Ok(value) if reader.rest.is_empty() => Some(value),
        _ => None,
    }
}

/// A fold without an early exit, and `|` in place of `||`, let the compiler use vector instructions.
#[inline(always)]
fn has_control_or_escape(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'\\'))
}

/// The only error. It carries no detail, because serde_json then parses the line and words any real fault.
#[derive(Debug, thiserror::Error)]
#[error("not as paneward writes it")]
struct Unusual;

impl de::Error for Unusual {
    fn custom<T>(_message: T) -> Self {
        Self
    }
}

type Parsed<T> = Result<T, Unusual>;

struct Reader<'a> {
    /// What is left of the line.
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Consumes `text` if it comes next, and returns whether it did.
    #[inline(always)]
    fn skip(&mut self, text: &str) -> bool {
        match self.rest.strip_prefix(text) {
            Some(rest) => {
                self.rest = rest;
                true
            }
            None => false,
        }
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.skip(text) { Ok(()) } else { Err(Unusual) }
    }

    /// Reads a value between two delimiters.
    #[inline(always)]
    fn within<T>(&mut self, open: &str, close: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(open)?;
        let value = read(self)?;
        self.expect(close)?;
        Ok(value)
    }

    fn string(&mut self) -> Parsed<&'a str> {
        self.expect("\"")?;
        let length = memchr::memchr(b'"', self.rest.as_bytes()).ok_or(Unusual)?;
        let (text, rest) = self.rest.split_at(length);
        self.rest = &rest[1..];
        Ok(text)
    }

    fn unsigned_integer(&mut self) -> Parsed<u64> {
        let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        // JSON allows no leading zero.
        if digits.len() > 1 && digits.starts_with('0') {
            return Err(Unusual);
        }
        digits.parse().map_err(|_| Unusual)
    }
}

impl<'a> de::Deserializer<'a> for &mut Reader<'a> {
    type Error = Unusual;

    /// Reads an unsigned integer. A type that wants anything else refuses it, and the line goes to serde_json.
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Parsed<V::Value> {
        visitor.visit_u64(self.unsigned_integer()?)
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Parsed<V::Value> {
        if self.skip("true") {
            return visitor.visit_bool(true);
        }
        self.expect("false")?;
        visitor.visit_bool(false)
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Parsed<V::Value> {
        visitor.visit_borrowed_str(self.string()?)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Parsed<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Parsed<V::Value> {
        if self.skip("null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _name: &str, visitor: V) -> Parsed<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Parsed<V::Value> {
        self.within("[", "]", |reader| visitor.visit_seq(Elements { reader, is_first: true }))
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'a>>(self, _name: &str, names: &'static [&str], visitor: V) -> Parsed<V::Value> {
        self.within("{", "}", |reader| visitor.visit_seq(Fields { reader, names, fields_read: 0 }))
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _name: &str, _variants: &[&str], visitor: V) -> Parsed<V::Value> {
        if self.rest.starts_with('"') {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.string()?))
        } else {
            self.within("{", "}", |reader| visitor.visit_enum(reader))
        }
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct map identifier
        ignored_any
    }
}

/// The elements of an array.
struct Elements<'r, 'a> {
    reader: &'r mut Reader<'a>,
    is_first: bool,
}

impl<'a> de::SeqAccess<'a> for Elements<'_, 'a> {
    type Error = Unusual;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Parsed<Option<T::Value>> {
        let has_element = if self.is_first { !self.reader.rest.starts_with(']') } else { self.reader.skip(",") };
        self.is_first = false;
        if !has_element {
            return Ok(None);
        }
        seed.deserialize(&mut *self.reader).map(Some)
    }
}

/// A struct's fields, presented as a sequence so that no field has to be looked up by its name.
struct Fields<'r, 'a> {
    reader: &'r mut Reader<'a>,
    names: &'static [&'static str],
    fields_read: usize,
}

impl<'a> de::SeqAccess<'a> for Fields<'_, 'a> {
    type Error = Unusual;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Parsed<Option<T::Value>> {
        let name = self.names.get(self.fields_read).ok_or(Unusual)?;
        let before_name = if self.fields_read == 0 { "\"" } else { ",\"" };
        self.reader.within(before_name, "\":", |reader| reader.expect(name))?;
        self.fields_read += 1;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'a>>(&mut self) -> Parsed<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

impl<'a> de::EnumAccess<'a> for &mut Reader<'a> {
    type Error = Unusual;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'a>>(self, seed: V) -> Parsed<(V::Value, Self)> {
        let variant = seed.deserialize(BorrowedStrDeserializer::new(self.string()?))?;
        self.expect(":")?;
        Ok((variant, self))
    }
}

impl<'a> de::VariantAccess<'a> for &mut Reader<'a> {
    type Error = Unusual;

    fn unit_variant(self) -> Parsed<()> {
        Err(Unusual)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Parsed<T::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _length: usize, _visitor: V) -> Parsed<V::Value> {
        Err(Unusual)
    }

    #[inline(always)]
    fn struct_variant<V: Visitor<'a>>(self, names: &'static [&str], visitor: V) -> Parsed<V::Value> {
        de::Deserializer::deserialize_struct(self, "", names, visitor)
    }
}
