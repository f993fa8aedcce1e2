//! Reading and writing values as JSON.

use std::{fmt, io};

use foldhash::HashSet;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::ser::Formatter;
use serde_json::value::RawValue;

use super::limits::{MAX_DOCUMENT_DEPTH, MAX_DOCUMENT_PARTS};
use super::stub::STUB_TEXT;
use super::{Decimal, Object, Text, Value};
use crate::number::float_text;

/// Past this many distinct keys, a document is using them as data and sharing them gains nothing.
const SHARED_KEYS: usize = 1024;
/// A document's first keys are not worth a table: most documents have few.
const UNSHARED_KEYS: usize = 16;

impl Value {
    /// Reads JSON that Millrace wrote. For anyone else's, use [`Self::parse`].
    pub fn from_json(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes)
    }

    /// Reads a document from outside, leaving room for the levels that a run's records add around it.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let mut deserializer = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let document = &mut Document::new(MAX_DOCUMENT_PARTS);
        let value = Reader { document, levels: MAX_DOCUMENT_DEPTH }.deserialize(&mut deserializer)?;
        deserializer.end().map(|()| value)
    }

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

    /// Past 63 bits a decimal keeps the digits, which a float would not.
    fn from_unsigned(number: u64) -> Self {
        i64::try_from(number).map_or_else(|_| Decimal::from(number).into(), Self::Integer)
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
            Self::Decimal(number) => {
                RawValue::from_string(number.to_string()).map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => serializer.serialize_str(text),
            Self::Stub(_) => serializer.serialize_str(STUB_TEXT),
            Self::Array(elements) => serializer.collect_seq(elements.iter()),
            Self::Object(object) => serializer.collect_map(object.iter()),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Reader { document: &mut Document::new(usize::MAX), levels: usize::MAX }.deserialize(deserializer)
    }
}

/// The keys met so far, so that the rows of an array share theirs.
#[derive(Default)]
struct Keys {
    met: usize,
    shared: HashSet<Text>,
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
        if let Some(shared) = self.shared.get(key) {
            return Ok(shared.clone());
        }
        let key = Text::from(key);
        self.met += 1;
        if self.met > UNSHARED_KEYS && self.shared.len() < SHARED_KEYS {
            self.shared.insert(key.clone());
        }
        Ok(key)
    }
}

struct Document {
    keys: Keys,
    /// The members of the objects that are open, so that each is allocated once, at its final size.
    members: Vec<(Text, Value)>,
    values_left: usize,
}

impl Document {
    fn new(most_values: usize) -> Self {
        Self { keys: Keys::default(), members: Vec::with_capacity(16), values_left: most_values }
    }
}

struct Reader<'a> {
    document: &'a mut Document,
    /// How many more arrays and objects may open.
    levels: usize,
}

impl Reader<'_> {
    fn inner_levels<E: de::Error>(&self) -> Result<usize, E> {
        self.levels.checked_sub(1).ok_or_else(|| E::custom(format!("nested more than {MAX_DOCUMENT_DEPTH} deep")))
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let too_many = || de::Error::custom(format!("it has more than {MAX_DOCUMENT_PARTS} values"));
        self.document.values_left = self.document.values_left.checked_sub(1).ok_or_else(too_many)?;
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
        let levels = self.inner_levels()?;
        let mut elements = Vec::new();
        while let Some(element) = sequence.next_element_seed(Reader { document: self.document, levels })? {
            elements.push(element);
        }
        Ok(elements.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let levels = self.inner_levels()?;
        let first = self.document.members.len();
        while let Some(key) = map.next_key_seed(&mut self.document.keys)? {
            let value = map.next_value_seed(Reader { document: self.document, levels })?;
            self.document.members.push((key, value));
        }
        Ok(self.document.members.drain(first..).collect::<Object>().into())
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
