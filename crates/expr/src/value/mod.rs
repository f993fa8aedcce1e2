//! The engine's values: JSON with decimals and ordered keys, shared so that a clone copies a pointer.

mod compare;
mod json;
mod limits;
mod numeral;
mod object;
mod original;
mod parse;
mod stub;
mod text;

use std::sync::Arc;

pub use compare::equals;
pub(crate) use compare::{Equal, compare, uppercase};
pub(crate) use limits::{MAX_DOCUMENT_PARTS, check_result_size, check_text_size};
pub(crate) use numeral::is_whole;
pub use object::Object;
pub use original::{Array, Original, Str};
pub use parse::JsonError;
pub use rust_decimal::Decimal;
pub use stub::Stub;

pub type Text = Arc<str>;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Decimal(Decimal),
    /// A number, in JSON, whose digits neither an integer nor a float can hold. It keeps them until it is calculated with.
    Numeral(Text),
    String(Str),
    Array(Arc<Array>),
    Object(Arc<Object>),
    /// Only in a run's records. No function, connector or caller is ever given one.
    Stub(Stub),
}

impl Value {
    pub fn object<K: Into<Text>>(members: impl IntoIterator<Item = (K, Value)>) -> Self {
        members.into_iter().map(|(key, value)| (key.into(), value)).collect::<Object>().into()
    }

    pub fn array(elements: impl IntoIterator<Item = Value>) -> Self {
        Vec::from_iter(elements).into()
    }

    /// The member of an object, found as [`Object::get`] finds it.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_object()?.get(name)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// An integer, a whole float or a string of digits: definitions spell counts and status codes in all three ways.
    pub fn to_whole_number(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            Self::Float(number) if number.fract() == 0.0 => Some(*number as i64),
            Self::String(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(elements) = self { Some(elements) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The type's name in error messages.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "Null",
            Self::Bool(_) => "Boolean",
            Self::Integer(_) => "Integer",
            Self::Numeral(digits) if is_whole(digits) => "Integer",
            Self::Float(_) | Self::Numeral(_) => "Float",
            Self::Decimal(_) => "Decimal",
            Self::String(_) => "String",
            Self::Array(_) => "Array",
            Self::Object(_) => "Object",
            Self::Stub(_) => "Stub",
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Integer, f64 => Float, Decimal => Decimal, &str => String, String => String,
    Text => String, Object => Object);
