//! Reads what `value_writer` wrote, with a stub for each large value that hasn't been fetched.

use std::sync::Arc;

use bytes::Bytes;
use expr::value::{Decimal, Original, Stub};
use expr::{Object, Text, Value};
use foldhash::{HashMap, HashSet};
use ids::BlobHash;

use super::Blobs;
use super::value_writer::shareable_parts;
use super::wire::{Input, malformed, value_tag as tag};
use crate::keyring::Keyring;
use crate::large::{Form, Large, Loaded, Part, own_weight};
use crate::{Error, Result};

/// Well past what expressions and parsers allow, and well short of the stack's end.
const MAX_DEPTH: usize = 400;
/// Past this many distinct keys, the values are using them as data and sharing them gains nothing.
const SHARED_KEYS: usize = 1024;

pub struct ValueReader<'a> {
    blobs: &'a Blobs,
    /// Absent for bytes that refer to no large value.
    keyring: Option<&'a Keyring>,
    pub table: Vec<Value>,
    pub missing: Missing,
    /// About the memory of the values that it has read.
    pub weight: usize,
    /// Whether the journal has kept values before `table` begins.
    pub is_excerpt: bool,
    /// The parts of the fetched values that have been read.
    parts: HashMap<BlobHash, Arc<[Value]>>,
    keys: HashSet<Text>,
}

/// In an excerpt, the location of a stub for a value that was kept before the excerpt begins.
pub struct Outside {
    /// How many values before the excerpt's first.
    pub distance: usize,
    /// When that describes a large value: which of its parts is meant.
    pub part: Option<u32>,
}

/// The large values that there are stubs for.
#[derive(Clone, Default)]
pub struct Missing(HashMap<BlobHash, Arc<Large>>);

impl Missing {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> Vec<Arc<Large>> {
        self.0.values().cloned().collect()
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.iter().map(|(hash, large)| (*hash, large.clone())));
    }

    /// Those whose stubs can be neither written nor loaded.
    pub fn dependent(&self) -> Vec<Arc<Large>> {
        self.0.values().filter(|large| large.form == Form::Dependent).cloned().collect()
    }

    pub fn is_nested(&self, hash: &BlobHash) -> bool {
        self.0.get(hash).is_some_and(|large| large.is_nested)
    }

    /// Each large value that `value` lacks, once.
    pub fn within(&self, value: &Value) -> Vec<Arc<Large>> {
        self.within_all(vec![value])
    }

    pub fn within_all(&self, values: Vec<&Value>) -> Vec<Arc<Large>> {
        if self.0.is_empty() { Vec::new() } else { Self::lacked_by(values) }
    }

    pub fn lacked_by(mut unseen: Vec<&Value>) -> Vec<Arc<Large>> {
        let mut found = HashMap::default();
        while let Some(value) = unseen.pop() {
            unseen.extend(value.children());
            found.extend(Part::of(value).map(|part| (part.large.hash, &part.large)));
        }
        found.into_values().cloned().collect()
    }

    /// The length of a value's JSON: exact, unless it lacks large values.
    pub fn size(value: &Value) -> u64 {
        (value.to_json().len() + Self::lacked_by(vec![value]).iter().map(|large| large.size).sum::<usize>()) as u64
    }

    fn stub(&mut self, large: &Arc<Large>, index: u32) -> Value {
        self.0.entry(large.hash).or_insert_with(|| large.clone());
        Part::stub(large, index)
    }
}

/// Bytes, or the stub for whatever they hold.
pub type Fetched = Result<Bytes, Value>;

impl Loaded {
    /// Its parts have stubs for the other large values that they refer to.
    pub fn read(large: Arc<Large>, bytes: &[u8], keyring: &Keyring) -> Result<Self> {
        Ok(Self { parts: ValueReader::new(&Blobs::default(), Some(keyring)).parts(&large, bytes, MAX_DEPTH)?, large })
    }
}

impl<'a> ValueReader<'a> {
    pub fn new(blobs: &'a Blobs, keyring: Option<&'a Keyring>) -> Self {
        let (missing, parts, keys) = Default::default();
        Self { blobs, keyring, table: Vec::new(), missing, weight: 0, is_excerpt: false, parts, keys }
    }

    pub fn alone(bytes: &[u8]) -> Result<Value> {
        ValueReader::new(&Blobs::default(), None).value(&mut Input(bytes))
    }

    pub fn value(&mut self, input: &mut Input<'_>) -> Result<Value> {
        self.nested(input, MAX_DEPTH)
    }

    fn nested(&mut self, input: &mut Input<'_>, depth_left: usize) -> Result<Value> {
        let depth_left = depth_left.checked_sub(1).ok_or_else(malformed)?;
        let first = input.byte()?;
        let (original, kind) = match first & !tag::KEPT {
            tag::ORIGINAL => {
                let original = Original { is_file: input.flag()?, bytes: Bytes::copy_from_slice(input.bytes()?) };
                (Some(Arc::new(original)), input.byte()?)
            }
            kind => (None, kind),
        };
        let value = match kind {
            tag::NULL => Value::Null,
            tag::FALSE => Value::Bool(false),
            tag::TRUE => Value::Bool(true),
            tag::INTEGER => Value::Integer(input.signed()?),
            tag::FLOAT => Value::Float(f64::from_le_bytes(input.array()?)),
            tag::DECIMAL => Value::Decimal(Decimal::deserialize(input.array()?)),
            tag::NUMERAL => Value::Numeral(input.text()?.into()),
            tag::STRING => input.text()?.into(),
            tag::ARRAY => {
                (0..input.count()?).map(|_| self.nested(input, depth_left)).collect::<Result<Vec<_>>>()?.into()
            }
            tag::OBJECT => self.object(input, depth_left)?,
            tag::EARLIER => return self.earlier(input.unsigned()?, None),
            tag::PART => return self.part(input, depth_left),
            tag::BLOB => {
                return match (self.blob(input)?, input.unsigned()?) {
                    (Ok(bytes), _) => self.nested(&mut Input(&bytes), depth_left),
                    (Err(stub), kept) => Ok(self.stand_in(stub, kept)),
                };
            }
            _ => return Err(malformed()),
        };
        let value = value.with_original(original);
        self.weight += own_weight(&value);
        if first & tag::KEPT != 0 {
            self.table.push(value.clone());
        }
        Ok(value)
    }

    fn earlier(&self, distance: usize, part: Option<u32>) -> Result<Value> {
        match self.table.len().checked_sub(distance) {
            Some(position) => self.table.get(position).cloned().ok_or_else(malformed),
            None if self.is_excerpt => {
                Ok(Value::Stub(Stub::new(Outside { distance: distance - self.table.len(), part })))
            }
            None => Err(malformed()),
        }
    }

    fn object(&mut self, input: &mut Input<'_>, depth_left: usize) -> Result<Value> {
        let count = input.count()?;
        let mut object = Object::with_capacity(count);
        for _ in 0..count {
            object.insert(self.key(input.text()?), self.nested(input, depth_left)?);
        }
        Ok(object.into())
    }

    /// The rows of an array share their keys, as they did before they were written.
    fn key(&mut self, text: &str) -> Text {
        self.keys.get(text).cloned().unwrap_or_else(|| {
            let key = Text::from(text);
            self.keys.extend((self.keys.len() < SHARED_KEYS).then(|| key.clone()));
            key
        })
    }

    /// A stub if the large value is described outside the excerpt.
    fn location(&mut self, input: &mut Input<'_>) -> Result<Result<Part, Value>> {
        let index = input.unsigned()?;
        let large = match input.unsigned()? {
            0 => {
                let large = Arc::new(Large::read(input)?);
                self.table.push(Part::stub(&large, 0));
                large
            }
            distance if distance > self.table.len() => return self.earlier(distance, Some(index)).map(Err),
            distance => Part::of(&self.earlier(distance, None)?).ok_or_else(malformed)?.large.clone(),
        };
        Ok(Ok(Part { large, index }))
    }

    fn part(&mut self, input: &mut Input<'_>, depth_left: usize) -> Result<Value> {
        let Part { large, index } = match self.location(input)? {
            Ok(part) => part,
            Err(outside) => return Ok(outside),
        };
        let Some(bytes) = self.blobs.get(&large.hash) else { return Ok(self.missing.stub(&large, index)) };
        if !self.parts.contains_key(&large.hash) {
            let parts = self.parts(&large, bytes, depth_left)?;
            self.parts.insert(large.hash, parts);
        }
        self.parts[&large.hash].get(index as usize).cloned().ok_or_else(malformed)
    }

    fn parts(&mut self, large: &Large, bytes: &[u8], depth_left: usize) -> Result<Arc<[Value]>> {
        Ok(match &large.form {
            Form::Value => self.apart(bytes, depth_left)?.1.into(),
            Form::Sealed => [self.unsealed(bytes, depth_left)?].into(),
            Form::Document(content_type) => document_parts(content_type, bytes)?.into(),
            Form::Bytes | Form::Dependent => return Err(malformed()),
        })
    }

    /// Reads bytes that have a table of their own, and gives that too.
    fn apart(&mut self, bytes: &[u8], depth_left: usize) -> Result<(Value, Vec<Value>)> {
        let outer = std::mem::take(&mut self.table);
        let value = self.nested(&mut Input(bytes), depth_left)?;
        Ok((value, std::mem::replace(&mut self.table, outer)))
    }

    fn unsealed(&mut self, sealed: &[u8], depth_left: usize) -> Result<Value> {
        Ok(self.apart(&self.keyring.ok_or_else(malformed)?.unseal(sealed)?, depth_left)?.0)
    }

    pub fn sealed(&mut self, input: &mut Input<'_>) -> Result<Value> {
        if input.0.first() == Some(&tag::PART) {
            return self.value(input);
        }
        self.opaque(input)?.map_or_else(Ok, |sealed| self.unsealed(&sealed, MAX_DEPTH))
    }

    pub fn opaque(&mut self, input: &mut Input<'_>) -> Result<Fetched> {
        match input.byte()? {
            tag::STRING => Ok(Ok(Bytes::copy_from_slice(input.bytes()?))),
            tag::BLOB => self.blob(input),
            tag::PART => Ok(self.location(input)?.and_then(|Part { large, index }| {
                self.blobs.get(&large.hash).cloned().ok_or_else(|| self.missing.stub(&large, index))
            })),
            _ => Err(malformed()),
        }
    }

    /// Keeps the parts of a JSON body as the writer did.
    pub fn document(&mut self, input: &mut Input<'_>, content_type: &str) -> Result<Fetched> {
        if input.0.first() == Some(&tag::PART) {
            return self.opaque(input);
        }
        let body = self.opaque(input)?;
        let expected = self.table.len() + input.unsigned::<u32>()? as usize;
        match &body {
            Ok(bytes) => {
                let parts = document_parts(content_type, bytes)?;
                self.weight += bytes.len() + parts.iter().map(own_weight).sum::<usize>();
                self.table.extend(parts);
            }
            Err(stub) => self.table.resize(expected, stub.clone()),
        }
        if self.table.len() == expected { Ok(body) } else { Err(malformed()) }
    }

    fn blob(&mut self, input: &mut Input<'_>) -> Result<Fetched> {
        let (hash, size) = (input.array()?, input.unsigned()?);
        let large = Large { hash, form: Form::Dependent, size, weight: size, is_nested: true };
        Ok(self.blobs.get(&hash).cloned().ok_or_else(|| {
            // The same bytes may be missing in another form too, and this one decides how they must be read.
            self.missing.0.remove(&hash);
            self.missing.stub(&Arc::new(large), 0)
        }))
    }

    /// A reference into a value that is missing is missing too.
    fn stand_in(&mut self, stub: Value, kept: u32) -> Value {
        self.table.resize(self.table.len() + kept as usize, stub.clone());
        stub
    }
}

fn document_parts(content_type: &str, bytes: &[u8]) -> Result<Vec<Value>> {
    // The first release read a body with an unknown charset as UTF-8.
    let decode = |content_type| expr::content::decode(Some(content_type), bytes);
    let document = decode(content_type).or_else(|_| decode("application/json")).map_err(Error::damaged)?;
    let mut parts = Vec::new();
    shareable_parts(&document.unwrap_or_default(), &mut |part| parts.push(part.clone()));
    Ok(parts)
}
