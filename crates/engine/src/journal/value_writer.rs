//! Writes each value of a run once: one that is met again becomes a reference, and a large one is stored apart.

use std::sync::Arc;

use bytes::Bytes;
use expr::Value;
use foldhash::HashMap;
use ring::digest::{SHA256, digest};
use store::BlobHash;

use super::wire::{Output, value_tag as tag};

/// A shorter value is cheaper to write again than to remember.
const KEPT_FROM: usize = 32;
const SPILLED_FROM: usize = 32 * 1024;

#[derive(Default)]
pub struct ValueWriter {
    pub out: Vec<u8>,
    /// By address. Holding the value keeps its address from being used again.
    kept: HashMap<usize, (usize, Value)>,
    kept_count: usize,
    spills: bool,
    spilled: Vec<(BlobHash, Bytes)>,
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

/// Visits the parts of a parsed document that are worth referring to, in an order that is part of the format.
pub fn shareable_parts(value: &Value, visit: &mut impl FnMut(&Value)) -> usize {
    let weight = 2 + match value {
        Value::String(text) => text.len(),
        Value::Array(elements) => elements.iter().map(|element| shareable_parts(element, visit)).sum(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| name.len() + shareable_parts(member, visit)).sum()
        }
        _ => 0,
    };
    if weight >= KEPT_FROM {
        visit(value);
    }
    weight
}

impl ValueWriter {
    pub fn spilling() -> Self {
        Self { spills: true, ..Self::default() }
    }

    /// A value's bytes, which refer to nothing outside themselves.
    pub fn alone(value: &Value) -> Vec<u8> {
        let mut writer = Self::default();
        writer.value(value);
        writer.out
    }

    pub fn take_spilled(&mut self) -> Vec<(BlobHash, Bytes)> {
        std::mem::take(&mut self.spilled)
    }

    pub fn keep(&mut self, value: &Value) {
        if let Some(address) = address(value) {
            self.kept.insert(address, (self.kept_count, value.clone()));
        }
        self.kept_count += 1;
    }

    /// Keeps the parts of a document that the reader will parse for itself.
    pub fn adopt(&mut self, document: &Value) {
        let before = self.kept_count;
        shareable_parts(document, &mut |part| self.keep(part));
        self.out.unsigned((self.kept_count - before) as u64);
    }

    pub fn value(&mut self, value: &Value) {
        if let Some((position, _)) = address(value).and_then(|address| self.kept.get(&address)) {
            // Counted backwards, so that a large value has the same bytes, and so the same hash, in every run.
            let distance = self.kept_count - position;
            self.out.push(tag::EARLIER);
            return self.out.unsigned(distance as u64);
        }
        let (start, kept_before) = (self.out.len(), self.kept_count);
        self.contents(value);
        let length = self.out.len() - start;
        if length >= KEPT_FROM {
            self.out[start] |= tag::KEPT;
            self.keep(value);
        }
        if self.spills && length >= SPILLED_FROM {
            let bytes = self.out.split_off(start);
            self.spill(bytes.into());
            self.out.unsigned((self.kept_count - kept_before) as u64);
        }
    }

    fn contents(&mut self, value: &Value) {
        let out = &mut self.out;
        match value {
            Value::Null => out.push(tag::NULL),
            Value::Bool(flag) => out.push(if *flag { tag::TRUE } else { tag::FALSE }),
            Value::Integer(number) => {
                out.push(tag::INTEGER);
                out.signed(*number);
            }
            Value::Float(number) => {
                out.push(tag::FLOAT);
                out.extend(number.to_le_bytes());
            }
            Value::Decimal(number) => {
                out.push(tag::DECIMAL);
                out.extend(number.serialize());
            }
            Value::String(text) => {
                out.push(tag::STRING);
                out.bytes(text.as_bytes());
            }
            Value::Array(elements) => {
                out.push(tag::ARRAY);
                out.unsigned(elements.len() as u64);
                elements.iter().for_each(|element| self.value(element));
            }
            Value::Object(members) => {
                out.push(tag::OBJECT);
                out.unsigned(members.len() as u64);
                for (name, member) in members.iter() {
                    self.out.bytes(name.as_bytes());
                    self.value(member);
                }
            }
        }
    }

    /// Bytes that are no value: a request's body, or a sealed value.
    pub fn opaque(&mut self, bytes: &Bytes) {
        if self.spills && bytes.len() >= SPILLED_FROM {
            self.spill(bytes.clone());
        } else {
            self.out.push(tag::STRING);
            self.out.bytes(bytes);
        }
    }

    fn spill(&mut self, bytes: Bytes) {
        let digest = digest(&SHA256, &bytes);
        let hash: BlobHash = std::array::from_fn(|byte| digest.as_ref()[byte]);
        self.out.push(tag::BLOB);
        self.out.extend(hash);
        self.out.unsigned(bytes.len() as u64);
        self.spilled.push((hash, bytes));
    }
}
