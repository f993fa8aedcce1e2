//! Reads a call's parameters and a connection's values into types that derive `Deserialize`, as leniently as Azure.
//!
//! Names and choices match in any letter case. Flags and numbers may be written as text, and any value may stand for
//! text. Null counts as absent, and so does empty text for all but a [`Content`]. `#[serde(flatten)]` can't be used.

use std::cell::Cell;
use std::fmt::Display;
use std::str::FromStr;

use expr::{Failure, Value};
use serde::de::value::SeqDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

pub const INVALID: &str = "InvalidParameter";
const REQUIRED: &str = "is required";

/// A parameter as the workflow gave it. It is not copied, and keeps the bytes of the file that it was read from.
#[derive(Debug, Clone, Default)]
pub struct Content(pub Value);

thread_local! {
    /// Carries a [`Content`] past serde, whose data model has no way to hand over a value whole.
    static HANDED_OVER: Cell<Value> = const { Cell::new(Value::Null) };
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        de::IgnoredAny::deserialize(reader).map(|_| Self(HANDED_OVER.take()))
    }
}

/// A parameter that can't be read, and the rule that it breaks.
#[derive(Debug, thiserror::Error)]
#[error("The parameter '{path}' {rule}.")]
pub struct Invalid {
    path: String,
    rule: String,
}

impl Invalid {
    /// `rule` goes on from the parameter's name, as in `must be 1 to 100`.
    pub fn new(name: &str, rule: impl Display) -> Self {
        Self { path: name.to_owned(), rule: rule.to_string() }
    }

    pub fn missing(name: &str) -> Self {
        Self::new(name, REQUIRED)
    }

    fn within(self, name: &str) -> Self {
        Self { path: if self.path.is_empty() { name.to_owned() } else { format!("{name}.{}", self.path) }, ..self }
    }
}

impl de::Error for Invalid {
    fn custom<T: Display>(rule: T) -> Self {
        Self::new("", rule)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::missing(name)
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::bad_request(INVALID, invalid.to_string())
    }
}

pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Invalid> {
    T::deserialize(Reader { value, operation: None })
}

/// Reads `parameters` as the variant of an enum that has this name. The error is None if it has no such variant.
pub fn read_operation<T: DeserializeOwned>(name: &str, parameters: &Value) -> Result<T, Option<Invalid>> {
    T::deserialize(Reader { value: parameters, operation: Some(name) })
        .map_err(|invalid| Some(invalid).filter(|invalid| !invalid.path.is_empty()))
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    /// Names the variant that the value is the content of. Without it, the value is itself a variant's name.
    operation: Option<&'a str>,
}

impl<'a> Reader<'a> {
    fn of(value: &'a Value) -> Self {
        Self { value, operation: None }
    }

    fn parsed<T: FromStr>(self, rule: &str) -> Result<T, Invalid> {
        let text = self.value.to_text().trim().to_ascii_lowercase();
        text.parse().map_err(|_| Invalid::new("", if text.is_empty() { REQUIRED } else { rule }))
    }

    /// A file that reads as empty text may still have bytes.
    fn is_empty(self) -> bool {
        self.value.is_null() || self.value.as_str() == Some("") && self.value.file_bytes().is_none()
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value.to_text() {
            text if text.is_empty() => Err(Invalid::new("", REQUIRED)),
            text => visitor.visit_str(&text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_bool(!self.is_empty() && self.parsed("must be true or false")?)
    }

    fn deserialize_u16<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_u16(self.parsed("must be a whole number from 0 to 65535")?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_u64(self.parsed("must be a whole number of 0 or more")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        if self.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        HANDED_OVER.set(self.value.clone());
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let items = self.value.as_array().ok_or_else(|| Invalid::new("", "must be an array"))?;
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(Reader::of)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        visitor.visit_map(Members { object: self.value, names: names.iter(), next: ("", self.value) })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        let given = self.operation.map_or_else(|| self.value.to_text(), Into::into);
        let unknown = || Invalid::new("", format_args!("must be one of {}, not '{given}'", variants.join(", ")));
        let name = *variants.iter().find(|name| name.eq_ignore_ascii_case(&given)).ok_or_else(unknown)?;
        visitor.visit_enum(Variant(name, Reader::of(self.value)))
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u32 f32 f64 char str string bytes byte_buf unit_struct newtype_struct tuple tuple_struct map
        identifier
    }
}

impl IntoDeserializer<'_, Invalid> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The members of an object that a struct has names for.
struct Members<'a> {
    object: &'a Value,
    names: std::slice::Iter<'static, &'static str>,
    next: (&'static str, &'a Value),
}

impl<'de> MapAccess<'de> for Members<'_> {
    type Error = Invalid;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Invalid> {
        let given = |name: &&'static str| Some((*name, self.object.get(name).filter(|value| !value.is_null())?));
        let Some(next) = self.names.find_map(given) else { return Ok(None) };
        self.next = next;
        seed.deserialize(next.0.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Invalid> {
        seed.deserialize(Reader::of(self.next.1)).map_err(|invalid| invalid.within(self.next.0))
    }
}

/// A variant's name and its content.
struct Variant<'a>(&'static str, Reader<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Invalid;
    type Variant = Reader<'a>;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Reader<'a>), Invalid> {
        seed.deserialize(self.0.into_deserializer()).map(|variant| (variant, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'_> {
    type Error = Invalid;

    fn unit_variant(self) -> Result<(), Invalid> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Invalid> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Invalid> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: &'static [&'static str], visitor: V) -> Result<V::Value, Invalid> {
        self.deserialize_struct("", names, visitor)
    }
}
