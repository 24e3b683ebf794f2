//! The fast path for a corpus's events: JSON exactly as paneward writes it, with no white space, no escapes, and
//! every field in its declared order. Whatever else a person makes of a line is left to serde_json.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Visitor};

/// If it gives a value, serde_json gives the same one.
pub fn from_str<'a, T: de::Deserialize<'a>>(text: &'a str) -> Option<T> {
    // Without an early exit, the compiler makes vector code of this.
    let needs_care = text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'\\'));
    let mut reader = Reader(Some(text).filter(|_| !needs_care)?);
    T::deserialize(&mut reader).ok().filter(|_| reader.0.is_empty())
}

#[derive(Debug, thiserror::Error)]
#[error("not as paneward writes it")]
struct Unusual;

impl de::Error for Unusual {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

type Read<T> = Result<T, Unusual>;

/// What is left of the line.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    #[inline(always)]
    fn skip(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) -> Read<()> {
        if self.skip(text) { Ok(()) } else { Err(Unusual) }
    }

    #[inline(always)]
    fn within<T>(&mut self, open: &str, close: &str, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        self.expect(open)?;
        let value = read(self)?;
        self.expect(close).map(|()| value)
    }

    fn string(&mut self) -> Read<&'a str> {
        self.expect("\"")?;
        let (text, rest) = self.0.split_at(memchr::memchr(b'"', self.0.as_bytes()).ok_or(Unusual)?);
        self.0 = &rest[1..];
        Ok(text)
    }

    fn natural(&mut self) -> Read<u64> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        if digits.len() > 1 && digits.starts_with('0') { Err(Unusual) } else { digits.parse().map_err(|_| Unusual) }
    }
}

impl<'a> de::Deserializer<'a> for &mut Reader<'a> {
    type Error = Unusual;

    /// A natural number. A type that wants anything else refuses it.
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_u64(self.natural()?)
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_bool(self.skip("true") || self.expect("false").map(|()| false)?)
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_borrowed_str(self.string()?)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        if self.skip("null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        self.within("[", "]", |reader| visitor.visit_seq(Elements { reader, is_first: true }))
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, names: &'static [&str], visitor: V) -> Read<V::Value> {
        self.within("{", "}", |reader| visitor.visit_seq(Fields { reader, names, taken: 0 }))
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        if self.0.starts_with('"') {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.string()?))
        } else {
            self.within("{", "}", |reader| visitor.visit_enum(reader))
        }
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct map
        identifier ignored_any
    }
}

struct Elements<'r, 'a> {
    reader: &'r mut Reader<'a>,
    is_first: bool,
}

impl<'a> de::SeqAccess<'a> for Elements<'_, 'a> {
    type Error = Unusual;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Read<Option<T::Value>> {
        let is_next =
            if std::mem::take(&mut self.is_first) { !self.reader.0.starts_with(']') } else { self.reader.skip(",") };
        is_next.then(|| seed.deserialize(&mut *self.reader)).transpose()
    }
}

/// A struct's fields as a sequence. Inlined, each name is a constant to compare with, and none is looked up.
struct Fields<'r, 'a> {
    reader: &'r mut Reader<'a>,
    names: &'static [&'static str],
    taken: usize,
}

impl<'a> de::SeqAccess<'a> for Fields<'_, 'a> {
    type Error = Unusual;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Read<Option<T::Value>> {
        let name = self.names.get(self.taken).ok_or(Unusual)?;
        self.reader.within(if self.taken == 0 { "\"" } else { ",\"" }, "\":", |reader| reader.expect(name))?;
        self.taken += 1;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'a>>(&mut self) -> Read<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

impl<'a> de::EnumAccess<'a> for &mut Reader<'a> {
    type Error = Unusual;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'a>>(self, seed: V) -> Read<(V::Value, Self)> {
        let variant = seed.deserialize(BorrowedStrDeserializer::new(self.string()?))?;
        self.expect(":").map(|()| (variant, self))
    }
}

impl<'a> de::VariantAccess<'a> for &mut Reader<'a> {
    type Error = Unusual;

    fn unit_variant(self) -> Read<()> {
        Err(Unusual)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Read<T::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, _: V) -> Read<V::Value> {
        Err(Unusual)
    }

    #[inline(always)]
    fn struct_variant<V: Visitor<'a>>(self, names: &'static [&str], visitor: V) -> Read<V::Value> {
        de::Deserializer::deserialize_struct(self, "", names, visitor)
    }
}
