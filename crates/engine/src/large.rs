//! Large values, which are stored apart from the journal, and the stubs that stand for them and their parts.

use std::sync::Arc;

use expr::value::Stub;
use expr::{Text, Value};
use ids::BlobHash;

/// A large value as a journal describes it. Its bytes need nothing but other large values, so any run can refer to it.
#[derive(Debug)]
pub struct Large {
    pub hash: BlobHash,
    pub form: Form,
    /// The length of its bytes.
    pub size: usize,
    /// About the memory that it takes once it is loaded.
    pub weight: usize,
    /// Whether its bytes refer to other large values.
    pub is_nested: bool,
}

/// What a large value's bytes are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// A value. Its parts are those that it keeps, and the last is the whole.
    Value,
    /// A sealed value, which is its one part.
    Sealed,
    /// A JSON body with this content type. Its parts are its shareable ones.
    Document(Text),
    /// No value, and no parts: a body of another type, or a sealed one.
    Bytes,
    /// Written by the first release. It may refer to earlier values of its journal, so it can only be read with that.
    Dependent,
}

/// Where the value of a stub is.
#[derive(Debug)]
pub struct Part {
    pub large: Arc<Large>,
    pub index: u32,
}

/// A large value in memory.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub large: Arc<Large>,
    pub parts: Arc<[Value]>,
}

impl Part {
    pub fn of(value: &Value) -> Option<&Self> {
        if let Value::Stub(stub) = value { stub.location() } else { None }
    }

    pub fn stub(large: &Arc<Large>, index: u32) -> Value {
        Value::Stub(Stub::new(Self { large: large.clone(), index }))
    }
}

/// The address in memory of a value that can be shared.
pub(crate) fn address(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(Arc::as_ptr(text).addr()),
        Value::Array(elements) => Some(Arc::as_ptr(elements).addr()),
        Value::Object(members) => Some(Arc::as_ptr(members).addr()),
        _ => None,
    }
}

/// About the memory that a value takes, less what its children point to.
pub(crate) fn own_weight(value: &Value) -> usize {
    /// Reference counts, the allocator's rounding, and the entries by which a writer finds the value again.
    const OVERHEAD: usize = 48;
    let original = value.original().map_or(0, |original| OVERHEAD + original.bytes.len());
    original
        + match value {
            Value::String(text) => OVERHEAD + text.len(),
            Value::Array(elements) => OVERHEAD + size_of::<expr::value::Array>() + elements.len() * size_of::<Value>(),
            Value::Object(members) => OVERHEAD + size_of::<expr::Object>() + members.len() * size_of::<(Text, Value)>(),
            _ => 0,
        }
}
