//! A journal as blocks of a few hundred records, each of which can be read without those before it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use expr::Value;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use store::{BlobHash, Entry};

use super::Journal;
use super::index::Index;
use super::pages::{Page, malformed};
use crate::Result;
use crate::journal::{Blobs, Excerpt, Form, Large, Loaded, Part, body, decompress};
use crate::record::{Attempt, Began, CallStep, Ended, Finish, Payload, Record, Start};

const CACHED_BLOCKS: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub struct Block {
    pub location: Location,
    /// What its times count from.
    pub last_time: i64,
    /// How many values the journal keeps before it.
    pub first_value: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Location {
    Entries(Range<u32>),
    /// A part of one entry's body.
    Slice(u32, Range<usize>),
    Page(u32),
}

/// Reads blocks, and follows their values' references into other blocks.
pub struct BlockReader<'a> {
    journal: Journal<'a>,
    /// The entries that were read to bring the index up to date. For a short run they are all of them.
    recent: BTreeMap<u32, Entry>,
    /// The sequence number and the body of the entry that a slice was last taken from.
    sliced: RefCell<Option<(u32, Vec<u8>)>>,
    cache: RefCell<HashMap<u32, Rc<Opened>>>,
    loaded: RefCell<HashMap<BlobHash, Loaded>>,
    /// The large values that can only be read as a part of their block.
    dependent: RefCell<Blobs>,
}

struct Opened {
    excerpt: Excerpt,
    first_value: u64,
}

impl<'a> BlockReader<'a> {
    pub fn new(journal: Journal<'a>, recent: Vec<Entry>) -> Self {
        let recent = recent.into_iter().map(|entry| (entry.sequence, entry)).collect();
        let (sliced, cache, loaded, dependent) = Default::default();
        Self { journal, recent, sliced, cache, loaded, dependent }
    }

    /// The wanted records of these blocks, as they are written: their payloads may hold stubs of any kind.
    pub fn outlines(&self, index: &Index, blocks: &[u32], is_wanted: impl Fn(&Record) -> bool) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for block in blocks {
            records.extend(self.open(index, *block)?.excerpt.records.iter().filter(|it| is_wanted(it)).cloned());
        }
        Ok(records)
    }

    /// The wanted records of these blocks, whose payloads lack only the large values that haven't been fetched.
    pub fn records(&self, index: &Index, blocks: &[u32], is_wanted: impl Fn(&Record) -> bool) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for block in blocks {
            let block = self.open(index, *block)?;
            for record in block.excerpt.records.iter().filter(|record| is_wanted(record)) {
                records
                    .push(with_payloads(record, &|value| Ok(self.with_loaded(self.resolve(index, &block, value)?)))?);
            }
        }
        Ok(records)
    }

    /// Records that are read from now on have these large values.
    pub fn fetch(&self, lacking: &[Arc<Large>]) -> Result<()> {
        let Journal { source, keyring, .. } = self.journal;
        let (mut loaded, mut dependent) = (self.loaded.borrow_mut(), self.dependent.borrow_mut());
        let is_new = |large: &&Arc<Large>| match large.form {
            Form::Dependent => !dependent.contains_key(&large.hash),
            _ => !loaded.contains_key(&large.hash),
        };
        let wanted: HashMap<_, _> = lacking.iter().filter(is_new).map(|large| (large.hash, large)).collect();
        if wanted.is_empty() {
            return Err(malformed());
        }
        // Besides the value: its bytes while it is read, and then its JSON.
        source.reserve(wanted.values().map(|large| large.weight + 2 * large.size).sum())?;
        for (hash, large) in wanted {
            let bytes = decompress(&source.blob(&hash)?)?;
            if large.form == Form::Dependent {
                dependent.insert(hash, bytes.into());
                self.cache.borrow_mut().clear();
            } else {
                loaded.insert(hash, Loaded::read(large.clone(), &bytes, keyring)?);
            }
        }
        Ok(())
    }

    fn with_loaded(&self, value: Value) -> Value {
        let loaded = self.loaded.borrow();
        let part = |Part { large, index }: &Part| loaded.get(&large.hash)?.parts.get(*index as usize).cloned();
        value.with_stubs_loaded(&mut |stub| part(stub.location()?)).unwrap_or(value)
    }

    fn resolve(&self, index: &Index, block: &Opened, value: &Value) -> Result<Value> {
        block.excerpt.resolve(value, &|distance| {
            let position = block.first_value.checked_sub(distance as u64).ok_or_else(malformed)?;
            let keeper = self.open(index, index.block_keeping(position)?)?;
            self.resolve(index, &keeper, keeper.excerpt.kept((position - keeper.first_value) as usize)?)
        })
    }

    fn open(&self, index: &Index, number: u32) -> Result<Rc<Opened>> {
        let mut cache = self.cache.borrow_mut();
        if let Some(opened) = cache.get(&number) {
            return Ok(opened.clone());
        }
        let Block { location, last_time, first_value } = index.block(number)?;
        let bodies = self.bytes_at(index, location)?;
        let parts: Vec<_> = bodies.iter().map(|bytes| (&bytes[..], last_time)).collect();
        let Journal { version, keyring, .. } = self.journal;
        let excerpt = Excerpt::new(&parts, &self.dependent.borrow(), version, keyring)?;
        if cache.len() >= CACHED_BLOCKS {
            cache.clear();
        }
        Ok(cache.entry(number).or_insert(Rc::new(Opened { excerpt, first_value })).clone())
    }

    fn bytes_at(&self, index: &Index, location: Location) -> Result<Vec<Vec<u8>>> {
        match location {
            Location::Entries(sequences) => self.bodies(sequences),
            Location::Slice(sequence, range) => {
                let mut sliced = self.sliced.borrow_mut();
                if sliced.as_ref().is_none_or(|(known, _)| *known != sequence) {
                    *sliced = self.bodies(sequence..sequence + 1)?.pop().map(|body| (sequence, body));
                }
                Ok(vec![sliced.as_ref().and_then(|(_, body)| body.get(range)).ok_or_else(malformed)?.to_vec()])
            }
            Location::Page(number) => match &*index.pages.get(number)? {
                Page::Records(bytes) => Ok(vec![bytes.clone()]),
                _ => Err(malformed()),
            },
        }
    }

    fn bodies(&self, sequences: Range<u32>) -> Result<Vec<Vec<u8>>> {
        let body = |entry: &Entry| Ok(body(&entry.records)?.into_owned());
        if self.recent.contains_key(&sequences.start) {
            return self.recent.range(sequences).map(|(_, entry)| body(entry)).collect();
        }
        self.journal.entries(sequences, u32::MAX)?.iter().map(body).collect()
    }
}

/// A record with `resolve` applied to each payload that a view shows.
fn with_payloads(record: &Record, resolve: &dyn Fn(&Value) -> Result<Value>) -> Result<Record> {
    let payload = |payload: &Payload| Ok(Payload { value: resolve(&payload.value)?, secrecy: payload.secrecy });
    let optional = |optional: &Option<Payload>| -> Result<_> { optional.as_ref().map(payload).transpose() };
    Ok(match record {
        Record::Started(start) => {
            let (outputs, kept) = (payload(&start.outputs)?, start.kept.as_ref().map(resolve).transpose()?);
            Record::Started(Arc::new(Start { outputs, kept, ..Start::clone(start) }))
        }
        Record::Began(began) => {
            Record::Began(Arc::new(Began { inputs: optional(&began.inputs)?, ..Began::clone(began) }))
        }
        Record::Progressed(place, CallStep::Failed(attempt)) => {
            let attempt = Attempt { outputs: optional(&attempt.outputs)?, ..Attempt::clone(attempt) };
            Record::Progressed(place.clone(), CallStep::Failed(Arc::new(attempt)))
        }
        Record::Ended(ended) => Record::Ended(Arc::new(Ended {
            inputs: optional(&ended.inputs)?,
            outputs: optional(&ended.outputs)?,
            tracked: optional(&ended.tracked)?,
            ..Ended::clone(ended)
        })),
        Record::Finished(finish) => {
            Record::Finished(Arc::new(Finish { outputs: optional(&finish.outputs)?, ..Finish::clone(finish) }))
        }
        _ => record.clone(),
    })
}
