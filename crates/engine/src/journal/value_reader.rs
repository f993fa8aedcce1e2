//! Reads what `value_writer` wrote, with a placeholder for each large value that hasn't been fetched.

use bytes::Bytes;
use expr::value::Decimal;
use expr::{Object, Value};
use foldhash::HashMap;
use store::BlobHash;

use super::Blobs;
use super::value_writer::{address, shareable_parts};
use super::wire::{Input, malformed, value_tag as tag};
use crate::Result;

/// Well past what expressions and parsers allow, and well short of the stack's end.
const MAX_DEPTH: usize = 400;

pub struct ValueReader<'a> {
    blobs: &'a Blobs,
    pub table: Vec<Value>,
    pub missing: Missing,
    pub blob_bytes_read: usize,
}

/// The placeholders, by address, each with its value's hash and size.
#[derive(Default)]
pub struct Missing(HashMap<usize, (Value, BlobHash, usize)>);

impl Missing {
    pub fn hashes(&self) -> Vec<BlobHash> {
        self.0.values().map(|(_, hash, _)| *hash).collect()
    }

    /// The hash and size of each large value that `value` lacks.
    pub fn within(&self, value: &Value) -> Vec<(BlobHash, usize)> {
        let mut unseen = if self.0.is_empty() { Vec::new() } else { vec![value] };
        let mut found = Vec::new();
        while let Some(value) = unseen.pop() {
            match value {
                Value::Array(elements) => unseen.extend(elements.iter()),
                Value::Object(members) => unseen.extend(members.iter().map(|(_, member)| member)),
                _ => found.extend(address(value).and_then(|at| self.0.get(&at)).map(|(_, hash, size)| (*hash, *size))),
            }
        }
        found
    }

    fn placeholder(&mut self, hash: BlobHash, size: usize) -> Value {
        let placeholder = Value::from("(stored apart)");
        self.0.extend(address(&placeholder).map(|at| (at, (placeholder.clone(), hash, size))));
        placeholder
    }
}

/// Bytes, or the placeholder for whatever they hold.
pub type Fetched = Result<Bytes, Value>;

impl<'a> ValueReader<'a> {
    pub fn new(blobs: &'a Blobs) -> Self {
        Self { blobs, table: Vec::new(), missing: Missing::default(), blob_bytes_read: 0 }
    }

    pub fn alone(bytes: &[u8]) -> Result<Value> {
        ValueReader::new(&Blobs::default()).value(&mut Input(bytes))
    }

    pub fn value(&mut self, input: &mut Input<'_>) -> Result<Value> {
        self.nested(input, MAX_DEPTH)
    }

    fn nested(&mut self, input: &mut Input<'_>, depth_left: usize) -> Result<Value> {
        let depth_left = depth_left.checked_sub(1).ok_or_else(malformed)?;
        let first = input.byte()?;
        let value = match first & !tag::KEPT {
            tag::NULL => Value::Null,
            tag::FALSE => Value::Bool(false),
            tag::TRUE => Value::Bool(true),
            tag::INTEGER => Value::Integer(input.signed()?),
            tag::FLOAT => Value::Float(f64::from_le_bytes(input.array()?)),
            tag::DECIMAL => Value::Decimal(Decimal::deserialize(input.array()?)),
            tag::STRING => input.text()?.into(),
            tag::ARRAY => {
                (0..input.count()?).map(|_| self.nested(input, depth_left)).collect::<Result<Vec<_>>>()?.into()
            }
            tag::OBJECT => self.object(input, depth_left)?,
            tag::EARLIER => {
                let position = self.table.len().checked_sub(input.unsigned()?);
                position.and_then(|position| self.table.get(position)).cloned().ok_or_else(malformed)?
            }
            tag::BLOB => match (self.blob(input)?, input.unsigned()?) {
                (Ok(bytes), _) => self.nested(&mut Input(&bytes), depth_left)?,
                (Err(placeholder), kept) => self.stand_in(placeholder, kept),
            },
            _ => return Err(malformed()),
        };
        if first & tag::KEPT != 0 {
            self.table.push(value.clone());
        }
        Ok(value)
    }

    fn object(&mut self, input: &mut Input<'_>, depth_left: usize) -> Result<Value> {
        let count = input.count()?;
        let mut object = Object::with_capacity(count);
        for _ in 0..count {
            object.insert(input.text()?, self.nested(input, depth_left)?);
        }
        Ok(object.into())
    }

    pub fn opaque(&mut self, input: &mut Input<'_>) -> Result<Fetched> {
        match input.byte()? {
            tag::STRING => Ok(Ok(Bytes::copy_from_slice(input.bytes()?))),
            tag::BLOB => self.blob(input),
            _ => Err(malformed()),
        }
    }

    /// Keeps the parts of a JSON body as the writer did.
    pub fn adopt(&mut self, input: &mut Input<'_>, content_type: &str, body: &Fetched) -> Result<()> {
        let expected = self.table.len() + input.unsigned::<u32>()? as usize;
        match body {
            Ok(bytes) => {
                // The first release read a body with an unknown charset as UTF-8.
                let decode = |content_type| expr::content::decode(Some(content_type), bytes);
                let document =
                    decode(content_type).or_else(|_| decode("application/json")).map_err(crate::Error::damaged)?;
                shareable_parts(&document.unwrap_or_default(), &mut |part| self.table.push(part.clone()));
            }
            Err(placeholder) => self.table.resize(expected, placeholder.clone()),
        }
        if self.table.len() == expected { Ok(()) } else { Err(malformed()) }
    }

    fn blob(&mut self, input: &mut Input<'_>) -> Result<Fetched> {
        let (hash, size) = (input.array()?, input.unsigned()?);
        self.blob_bytes_read += size;
        Ok(self.blobs.get(&hash).cloned().ok_or_else(|| self.missing.placeholder(hash, size)))
    }

    /// A reference into a value that is missing is missing too.
    fn stand_in(&mut self, placeholder: Value, kept: u32) -> Value {
        self.table.resize(self.table.len() + kept as usize, placeholder.clone());
        placeholder
    }
}
