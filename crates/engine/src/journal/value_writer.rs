//! Writes each value of a run once: one that is met again becomes a reference, and a large one is stored apart.

use std::sync::Arc;

use bytes::Bytes;
use expr::{Text, Value};
use foldhash::HashMap;
use ids::BlobHash;
use ring::digest::{SHA256, digest};

use super::residents::{Residents, Sweep, id_of};
use super::wire::{Output, value_tag as tag};
use crate::keyring::Keyring;
use crate::large::{Form, Large, Loaded, Part, address, own_weight};

/// A shorter value is cheaper to write again than to remember.
const KEPT_FROM: usize = 32;
const SPILLED_FROM: usize = 32 * 1024;

#[derive(Default)]
pub struct ValueWriter {
    pub out: Vec<u8>,
    pub table: Table,
    pub residents: Residents,
    /// About the memory of the values in the table.
    pub weight: usize,
    /// The large values that have just been made.
    pub spilled: Vec<(BlobHash, Bytes)>,
    /// Those that have just been referred to.
    pub referred: Vec<Arc<Large>>,
    /// The first position in the table that the value being written refers to.
    earliest: usize,
    spills: bool,
}

/// What later values may refer to. A stub here stands for a large value that has been described.
#[derive(Default)]
pub struct Table {
    /// Holding a value keeps its address from being used again.
    values: Vec<Value>,
    positions: HashMap<usize, usize>,
}

/// Visits the parts of a parsed document that are worth referring to, in an order that is part of the format.
pub fn shareable_parts(value: &Value, visit: &mut impl FnMut(&Value)) -> usize {
    let length = 2 + match value {
        Value::String(text) => text.len(),
        Value::Array(elements) => elements.iter().map(|element| shareable_parts(element, visit)).sum(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| name.len() + shareable_parts(member, visit)).sum()
        }
        _ => 0,
    };
    if length >= KEPT_FROM {
        visit(value);
    }
    length
}

/// The memory of a parsed document, in which nothing is shared.
fn document_weight(value: &Value) -> usize {
    own_weight(value) + value.children().map(document_weight).sum::<usize>()
}

impl Table {
    fn key(value: &Value) -> Option<usize> {
        address(value).or_else(|| Part::of(value).map(|part| id_of(&part.large)))
    }

    pub fn keep(&mut self, value: Value) {
        self.positions.extend(Self::key(&value).map(|key| (key, self.values.len())));
        self.values.push(value);
    }

    fn split_off(&mut self, position: usize) -> Vec<Value> {
        let later = self.values.split_off(position);
        later.iter().filter_map(Self::key).for_each(|key| _ = self.positions.remove(&key));
        self.positions.shrink_to(2 * self.values.len());
        self.values.shrink_to(2 * self.values.len());
        later
    }

    /// Lets go of what is swept away. Each value keeps its position, which is part of what has been written.
    pub fn sweep(&mut self, sweep: &mut Sweep<'_>) {
        for (position, value) in self.values.iter_mut().enumerate() {
            let Some(stubbed) = sweep.stubbed(value) else { continue };
            address(value).and_then(|at| self.positions.remove(&at));
            self.positions.extend(address(&stubbed).map(|at| (at, position)));
            *value = if stubbed.is_stub() { Value::Null } else { stubbed };
        }
    }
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

    pub fn value(&mut self, value: &Value) {
        if let Some(distance) = address(value).and_then(|address| self.distance_to(address)) {
            self.out.push(tag::EARLIER);
            return self.out.unsigned(distance);
        }
        if let Some((large, index)) = self.residents.home_of(value) {
            return self.part(&large.clone(), index);
        }
        if let Some(Part { large, index }) = Part::of(value) {
            return self.part(large, *index);
        }
        let (start, first, weight) = (self.out.len(), self.table.values.len(), self.weight);
        let outer_earliest = std::mem::replace(&mut self.earliest, usize::MAX);
        self.contents(value);
        if !self.spills || self.out.len() - start < SPILLED_FROM {
            self.earliest = self.earliest.min(outer_earliest);
            return;
        }
        let mut parts = self.table.split_off(first);
        if self.earliest < first {
            // Written again with a table of its own, so that it can be read without this journal.
            let outer = std::mem::take(&mut self.table);
            self.out.truncate(start);
            self.weight = weight;
            self.contents(value);
            parts = std::mem::replace(&mut self.table, outer).values;
        }
        let bytes = self.take_from(start);
        let own_weight = std::mem::replace(&mut self.weight, weight) - weight;
        self.earliest = outer_earliest;
        let is_nested = parts.iter().any(Value::is_stub);
        self.spill(bytes, Form::Value, parts, own_weight, is_nested);
    }

    /// Cuts what has been written in two, and copies the shorter end.
    fn take_from(&mut self, start: usize) -> Bytes {
        if 2 * start >= self.out.len() {
            return self.out.split_off(start).into();
        }
        let before = self.out[..start].to_vec();
        Bytes::from(std::mem::replace(&mut self.out, before)).slice(start..)
    }

    /// Counted backwards, so that a large value has the same bytes, and so the same hash, in every run.
    fn distance_to(&mut self, key: usize) -> Option<u64> {
        let position = *self.table.positions.get(&key)?;
        self.earliest = self.earliest.min(position);
        Some((self.table.values.len() - position) as u64)
    }

    fn part(&mut self, large: &Arc<Large>, index: u32) {
        self.out.push(tag::PART);
        self.out.unsigned(index.into());
        let distance = self.distance_to(id_of(large));
        self.out.unsigned(distance.unwrap_or(0));
        if distance.is_none() {
            large.write(&mut self.out);
            self.table.keep(Part::stub(large, 0));
            self.referred.push(large.clone());
        }
    }

    fn contents(&mut self, value: &Value) {
        let (start, out) = (self.out.len(), &mut self.out);
        if let Some(original) = value.original() {
            out.extend([tag::ORIGINAL, original.is_file.into()]);
            out.bytes(&original.bytes);
        }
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
            Value::Numeral(digits) => {
                out.push(tag::NUMERAL);
                out.bytes(digits.as_bytes());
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
            Value::Stub(_) => unreachable!("a stub is written as the part that it stands for"),
        }
        self.weight += own_weight(value);
        if self.out.len() - start >= KEPT_FROM {
            self.out[start] |= tag::KEPT;
            self.table.keep(value.clone());
        }
    }

    /// Bytes that are no value: a request's body, or a sealed one.
    pub fn opaque(&mut self, bytes: &Bytes) {
        if bytes.len() >= SPILLED_FROM {
            return self.spill(bytes.clone(), Form::Bytes, Vec::new(), bytes.len(), false);
        }
        self.weight += bytes.len();
        self.out.push(tag::STRING);
        self.out.bytes(bytes);
    }

    /// A JSON body, whose parts later values may refer to: the reader parses it for itself.
    pub fn document(&mut self, content_type: &Text, bytes: &Bytes, document: &Value) {
        if bytes.len() >= SPILLED_FROM {
            let (mut parts, weight) = (Vec::new(), bytes.len() + document_weight(document));
            shareable_parts(document, &mut |part| parts.push(part.clone()));
            return self.spill(bytes.clone(), Form::Document(content_type.clone()), parts, weight, false);
        }
        self.opaque(bytes);
        let before = self.table.values.len();
        shareable_parts(document, &mut |part| {
            self.weight += own_weight(part);
            self.table.keep(part.clone());
        });
        self.out.unsigned((self.table.values.len() - before) as u64);
    }

    pub fn sealed(&mut self, value: &Value, keyring: &Keyring) {
        let home = self.residents.home_of(value).or_else(|| Part::of(value).map(|part| (&part.large, part.index)));
        if let Some((large, index)) = home.filter(|(large, _)| large.form == Form::Sealed) {
            return self.part(&large.clone(), index);
        }
        let mut plain = Self::default();
        plain.value(value);
        let (sealed, is_nested) = (keyring.seal(&std::mem::take(&mut plain.out)).into(), !plain.referred.is_empty());
        self.referred.append(&mut plain.referred);
        if Bytes::len(&sealed) >= SPILLED_FROM {
            return self.spill(sealed, Form::Sealed, vec![value.clone()], plain.weight, is_nested);
        }
        self.weight += plain.weight;
        self.opaque(&sealed);
    }

    /// Stores bytes apart, and refers to the last of their parts.
    fn spill(&mut self, bytes: Bytes, form: Form, parts: Vec<Value>, weight: usize, is_nested: bool) {
        let digest = digest(&SHA256, &bytes);
        let hash: BlobHash = std::array::from_fn(|byte| digest.as_ref()[byte]);
        let large = Arc::new(Large { hash, form, size: bytes.len(), weight, is_nested });
        self.part(&large, parts.len().saturating_sub(1) as u32);
        self.residents.add(Loaded { large, parts: parts.into() });
        self.spilled.push((hash, bytes));
    }
}
