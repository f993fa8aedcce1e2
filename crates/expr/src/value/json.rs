//! Writing values as JSON, and converting them to and from `serde`'s.

use std::{fmt, io};

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};
use serde_json::value::RawValue;

use super::parse::Keys;
use super::stub::STUB_TEXT;
use super::{Object, Text, Value};
use crate::number::{float_text, has_no_exponent};

impl Value {
    /// Compact JSON, spelled as Json.NET spells it.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::with_capacity(512);
        self.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, JsonNet))
            .expect("every value has a JSON form, and writing to memory can't fail");
        String::from_utf8(bytes).expect("serde_json writes UTF-8")
    }

    /// Whether [`Self::to_json`] would give these bytes. It stops at the first that differs.
    pub(crate) fn is_spelled(&self, json: &[u8]) -> bool {
        let mut expected = Expected(json);
        self.serialize(&mut serde_json::Serializer::with_formatter(&mut expected, JsonNet)).is_ok()
            && expected.0.is_empty()
    }
}

/// A writer that takes only these bytes, in their order.
struct Expected<'a>(&'a [u8]);

impl io::Write for Expected<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.strip_prefix(bytes).ok_or(io::ErrorKind::InvalidData)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct JsonNet;

impl Formatter for JsonNet {
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        if has_no_exponent(number) {
            return CompactFormatter.write_f64(writer, number);
        }
        let text = float_text(number);
        let point = if text.contains(['.', 'E']) { "" } else { ".0" };
        writer.write_all(text.as_bytes())?;
        writer.write_all(point.as_bytes())
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            // Json.NET marks a whole decimal as no integer. One past 63 bits is the sum of integers that long.
            Self::Decimal(number) if number.scale() == 0 && i64::try_from(*number).is_ok() => {
                raw(format!("{number}.0"), serializer)
            }
            Self::Decimal(_) | Self::Numeral(_) => raw(self.to_text().into_owned(), serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Stub(_) => serializer.serialize_str(STUB_TEXT),
            Self::Array(elements) => serializer.collect_seq(elements.iter()),
            Self::Object(object) => serializer.collect_map(object.iter()),
        }
    }
}

fn raw<S: Serializer>(number: String, serializer: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(number).map_err(S::Error::custom)?.serialize(serializer)
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Reader(&mut Keys::default()).deserialize(deserializer)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Keys {
    type Value = Text;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Text, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for &mut Keys {
    type Value = Text;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Text, E> {
        Ok(self.share(key))
    }
}

struct Reader<'a>(&'a mut Keys);

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::from_unsigned(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = sequence.next_element_seed(Reader(self.0))? {
            elements.push(element);
        }
        Ok(elements.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut object = Object::with_capacity(map.size_hint().unwrap_or(0));
        while let Some(key) = map.next_key_seed(&mut *self.0)? {
            object.insert(key, map.next_value_seed(Reader(self.0))?);
        }
        Ok(object.into())
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        Self::deserialize(json).expect("every JSON value is a value")
    }
}

impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        serde_json::to_value(value).expect("every value has a JSON form")
    }
}
