//! Serializes a value of any type with each of its strings replaced.
//!
//! serde tells a string from the name of a field or a variant, and gives the name of the type that holds it. So no
//! string can be missed, and none has to be recognized by its looks.

use serde::ser::{self, Serialize, Serializer};

/// Where a string is in the types.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The newtype that wraps it, such as `PaneName`. Empty for a plain string.
    pub newtype: &'static str,
    /// The nearest struct or variant, and its field.
    pub owner: &'static str,
    pub field: &'static str,
}

pub(super) type Replace<'a> = &'a dyn Fn(Place, &str) -> String;

/// Wraps a value to be serialized, a serializer, or one of a serializer's parts.
pub(super) struct Replacing<'a, T> {
    inner: T,
    place: Place,
    replace: Replace<'a>,
}

impl<'a, T> Replacing<'a, T> {
    pub(super) fn new(inner: T, replace: Replace<'a>) -> Self {
        Self { inner, place: Place::default(), replace }
    }

    fn wrap<U>(&self, inner: U) -> Replacing<'a, U> {
        Replacing { inner, place: self.place, replace: self.replace }
    }

    fn within(self, owner: &'static str) -> Self {
        Self { place: Place { owner, ..Place::default() }, ..self }
    }

    fn map<U, E>(self, change: impl FnOnce(T) -> Result<U, E>) -> Result<Replacing<'a, U>, E> {
        Ok(Replacing { inner: change(self.inner)?, place: self.place, replace: self.replace })
    }
}

impl<T: Serialize + ?Sized> Serialize for Replacing<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(self.wrap(serializer))
    }
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty),*);)+) => {$(
        fn $method(self, $($argument: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($argument),*)
        }
    )+};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Replacing<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;
    type SerializeSeq = Replacing<'a, S::SerializeSeq>;
    type SerializeTuple = Replacing<'a, S::SerializeTuple>;
    type SerializeTupleStruct = Replacing<'a, S::SerializeTupleStruct>;
    type SerializeTupleVariant = Replacing<'a, S::SerializeTupleVariant>;
    type SerializeMap = Replacing<'a, S::SerializeMap>;
    type SerializeStruct = Replacing<'a, S::SerializeStruct>;
    type SerializeStructVariant = Replacing<'a, S::SerializeStructVariant>;

    pass_on! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_f32(value: f32);
        serialize_f64(value: f64);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: Name);
        serialize_unit_variant(name: Name, index: u32, variant: Name);
    }

    fn serialize_str(self, text: &str) -> Result<S::Ok, S::Error> {
        self.inner.serialize_str(&(self.replace)(self.place, text))
    }

    fn serialize_char(self, character: char) -> Result<S::Ok, S::Error> {
        self.serialize_str(&character.to_string())
    }

    fn serialize_bytes(self, _bytes: &[u8]) -> Result<S::Ok, S::Error> {
        Err(ser::Error::custom("raw bytes may hold any text"))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        let value = self.wrap(value);
        self.inner.serialize_some(&value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: Name, value: &T) -> Result<S::Ok, S::Error> {
        let value = Replacing { place: Place { newtype: name, ..self.place }, ..self.wrap(value) };
        self.inner.serialize_newtype_struct(name, &value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let value = self.wrap(value).within(variant);
        self.inner.serialize_newtype_variant(name, index, variant, &value)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self::SerializeSeq, S::Error> {
        self.map(|inner| inner.serialize_seq(length))
    }

    fn serialize_tuple(self, length: usize) -> Result<Self::SerializeTuple, S::Error> {
        self.map(|inner| inner.serialize_tuple(length))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Self::SerializeMap, S::Error> {
        self.map(|inner| inner.serialize_map(length))
    }

    fn serialize_tuple_struct(self, name: Name, length: usize) -> Result<Self::SerializeTupleStruct, S::Error> {
        self.within(name).map(|inner| inner.serialize_tuple_struct(name, length))
    }

    fn serialize_struct(self, name: Name, length: usize) -> Result<Self::SerializeStruct, S::Error> {
        self.within(name).map(|inner| inner.serialize_struct(name, length))
    }

    fn serialize_tuple_variant(
        self,
        name: Name,
        index: u32,
        variant: Name,
        length: usize,
    ) -> Result<Self::SerializeTupleVariant, S::Error> {
        self.within(variant).map(|inner| inner.serialize_tuple_variant(name, index, variant, length))
    }

    fn serialize_struct_variant(
        self,
        name: Name,
        index: u32,
        variant: Name,
        length: usize,
    ) -> Result<Self::SerializeStructVariant, S::Error> {
        self.within(variant).map(|inner| inner.serialize_struct_variant(name, index, variant, length))
    }
}

macro_rules! wrap_elements {
    ($($part:ident: $($method:ident)+;)+) => {$(
        impl<S: ser::$part> ser::$part for Replacing<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
                let value = self.wrap(value);
                self.inner.$method(&value)
            })+

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )+};
}

wrap_elements! {
    SerializeSeq: serialize_element;
    SerializeTuple: serialize_element;
    SerializeTupleStruct: serialize_field;
    SerializeTupleVariant: serialize_field;
    SerializeMap: serialize_key serialize_value;
}

macro_rules! wrap_fields {
    ($($part:ident)+) => {$(
        impl<S: ser::$part> ser::$part for Replacing<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, field: Name, value: &T) -> Result<(), S::Error> {
                let value = Replacing { place: Place { field, ..self.place }, ..self.wrap(value) };
                self.inner.serialize_field(field, &value)
            }

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )+};
}

wrap_fields!(SerializeStruct SerializeStructVariant);
