//! The bytes that a string, an array or an object was decoded from. It keeps them until it is changed.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytes::Bytes;

use super::{Text, Value};

/// What a value was decoded from, where encoding it again would give other bytes. Comparisons ignore it.
#[derive(Debug)]
pub struct Original {
    pub bytes: Bytes,
    /// False for the body of a request, a reply or a message.
    pub is_file: bool,
}

/// The text of a string value. It is no larger than a [`Text`].
#[derive(Clone)]
pub enum Str {
    Plain(Text),
    Decoded(Arc<(Text, Arc<Original>)>),
}

/// The elements of an array value.
#[derive(Clone, Default)]
pub struct Array {
    elements: Vec<Value>,
    original: Option<Arc<Original>>,
}

impl Value {
    pub fn original(&self) -> Option<&Arc<Original>> {
        match self {
            Self::String(Str::Decoded(decoded)) => Some(&decoded.1),
            Self::Array(array) => array.original.as_ref(),
            Self::Object(object) => object.original.as_ref(),
            _ => None,
        }
    }

    /// The bytes of the file that it was read from, where they differ from its own encoding.
    pub fn file_bytes(&self) -> Option<&Bytes> {
        self.original().filter(|original| original.is_file).map(|original| &original.bytes)
    }

    /// Only a string, an array or an object can have one.
    #[must_use]
    pub fn with_original(mut self, original: Option<Arc<Original>>) -> Self {
        match (&mut self, original) {
            (Self::String(text), Some(original)) => *text = Str::Decoded(Arc::new((Text::clone(text), original))),
            (Self::Array(array), original @ Some(_)) => Arc::make_mut(array).original = original,
            (Self::Object(object), original @ Some(_)) => Arc::make_mut(object).original = original,
            _ => {}
        }
        self
    }
}

impl Deref for Str {
    type Target = Text;

    fn deref(&self) -> &Text {
        match self {
            Self::Plain(text) => text,
            Self::Decoded(decoded) => &decoded.0,
        }
    }
}

impl<T: Into<Text>> From<T> for Str {
    fn from(text: T) -> Self {
        Self::Plain(text.into())
    }
}

impl PartialEq for Str {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, formatter)
    }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, formatter)
    }
}

impl Deref for Array {
    type Target = Vec<Value>;

    fn deref(&self) -> &Vec<Value> {
        &self.elements
    }
}

impl DerefMut for Array {
    fn deref_mut(&mut self) -> &mut Vec<Value> {
        self.original = None;
        &mut self.elements
    }
}

impl From<Vec<Value>> for Value {
    fn from(elements: Vec<Value>) -> Self {
        Self::Array(Arc::new(Array { elements, original: None }))
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.elements == other.elements
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.elements.fmt(formatter)
    }
}
