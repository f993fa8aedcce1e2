//! Large values, which are stored apart from the journal, and the stubs that stand for them and their parts.

use std::sync::Arc;

use expr::value::Stub;
use expr::{Text, Value};
use store::BlobHash;

use super::wire::{Input, Output, malformed};
use crate::Result;

/// All that a journal says of a large value. Its bytes need nothing but other large values, so any run can refer to it.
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

impl Large {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.hash);
        match &self.form {
            Form::Value => out.push(0),
            Form::Sealed => out.push(1),
            Form::Bytes => out.push(2),
            Form::Document(content_type) => {
                out.push(3);
                out.bytes(content_type.as_bytes());
            }
            Form::Dependent => unreachable!("a journal's dependent values are loaded before its records are written"),
        }
        out.unsigned(self.size as u64);
        out.unsigned(self.weight as u64);
        out.push(self.is_nested.into());
    }

    pub(super) fn read(input: &mut Input<'_>) -> Result<Self> {
        let hash = input.array()?;
        let form = match input.byte()? {
            0 => Form::Value,
            1 => Form::Sealed,
            2 => Form::Bytes,
            3 => Form::Document(input.text()?.into()),
            _ => return Err(malformed()),
        };
        Ok(Self { hash, form, size: input.unsigned()?, weight: input.unsigned()?, is_nested: input.flag()? })
    }
}

/// Where a value that can be shared lives.
pub fn address(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(Arc::as_ptr(text).addr()),
        Value::Array(elements) => Some(Arc::as_ptr(elements).addr()),
        Value::Object(members) => Some(Arc::as_ptr(members).addr()),
        _ => None,
    }
}

/// About the memory that a value takes, less what its children point to.
pub fn own_weight(value: &Value) -> usize {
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
