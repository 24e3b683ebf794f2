//! Rewrites every string in a value of any type, and leaves the names of its fields and variants alone.
//!
//! In JSON, a name and a string look alike. So the value is turned into JSON and deserialized again: its type calls
//! `deserialize_identifier` for a name, and another method for a string. Types with `untagged`, `tag` or `flatten` do
//! not make that distinction, so their names are rewritten too, and the result is an error.

use std::cell::RefCell;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserializer, Serialize, forward_to_deserialize_any};
use serde_json::{Error, Map, Value};

/// Takes the nearest JSON key and a string under that key, and returns the string's replacement.
type Rewrite<'a> = &'a mut dyn FnMut(&str, &str) -> String;

pub(super) fn rewrite_strings<T: Serialize + DeserializeOwned>(item: &T, rewrite: Rewrite) -> Result<T, Error> {
    let rewrite = RefCell::new(rewrite);
    let value = serde_json::to_value(item)?;
    T::deserialize(Rewriter {
        key: "",
        node: Node::Value(&value),
        rewrite: &|key, text| rewrite.borrow_mut()(key, text),
    })
}

#[derive(Clone, Copy)]
enum Node<'a> {
    Value(&'a Value),
    /// The key of an object's member.
    Key(&'a str),
}

/// A deserializer over one node of a JSON tree.
#[derive(Clone, Copy)]
struct Rewriter<'a> {
    /// The key of the nearest member that encloses the node.
    key: &'a str,
    node: Node<'a>,
    rewrite: &'a dyn Fn(&str, &str) -> String,
}

impl<'a> Rewriter<'a> {
    fn text(self) -> Option<&'a str> {
        match self.node {
            Node::Value(value) => value.as_str(),
            Node::Key(key) => Some(key),
        }
    }

    /// A deserializer for the key and one for the value of each member.
    fn members(self, members: &'a Map<String, Value>) -> impl Iterator<Item = (Self, Self)> {
        members.iter().map(move |(key, value)| {
            let key_rewriter = Self { node: Node::Key(key), ..self };
            let value_rewriter = Self { key, node: Node::Value(value), ..self };
            (key_rewriter, value_rewriter)
        })
    }
}

impl IntoDeserializer<'_, Error> for Rewriter<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// JSON spells a number as a string where it is the key of a map.
macro_rules! deserialize_integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.node {
                Node::Key(key) => key.parse::<serde_json::Number>()?.deserialize_any(visitor),
                Node::Value(_) => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Rewriter<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node {
            Node::Key(text) => visitor.visit_string((self.rewrite)(self.key, text)),
            Node::Value(Value::String(text)) => visitor.visit_string((self.rewrite)(self.key, text)),
            Node::Value(Value::Array(items)) => {
                let items = items.iter().map(|item| Self { node: Node::Value(item), ..self });
                SeqDeserializer::new(items).deserialize_any(visitor)
            }
            Node::Value(Value::Object(members)) => visitor.visit_map(MapDeserializer::new(self.members(members))),
            Node::Value(scalar) => scalar.clone().deserialize_any(visitor),
        }
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            Some(name) => visitor.visit_str(name),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if let Some(variant) = self.text() {
            return visitor.visit_enum(variant.into_deserializer());
        }
        match self.node {
            Node::Value(Value::Object(members)) => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(self.members(members))))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node {
            Node::Value(Value::Null) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _name: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    deserialize_integers! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
    }

    forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any
    }
}
