//! A journal as blocks of a few hundred records, each of which can be read without those before it.

use std::cell::{Cell, RefCell};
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
use crate::history::RECORD_BYTES;
use crate::journal::{Blobs, Excerpt, Missing, body, decompress};
use crate::large::{Form, Large, Loaded, Part};
use crate::record::{CallStep, Opening, Payload, Record};

const CACHED_BLOCKS: usize = 32;
/// Room is asked for in steps of at least this.
const CHARGED_FROM: usize = 256 << 10;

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
    /// The large values of the blocks that have been read.
    missing: RefCell<Missing>,
    uncharged: Cell<usize>,
}

struct Opened {
    excerpt: Excerpt,
    first_value: u64,
}

impl<'a> BlockReader<'a> {
    pub fn new(journal: Journal<'a>, recent: Vec<Entry>) -> Self {
        let recent = recent.into_iter().map(|entry| (entry.sequence, entry)).collect();
        let (sliced, cache, loaded, dependent, missing, uncharged) = Default::default();
        Self { journal, recent, sliced, cache, loaded, dependent, missing, uncharged }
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
                let mut record = record.clone();
                for value in values_of(&mut record) {
                    *value = self.with_loaded(self.resolve(index, &block, value)?);
                }
                records.push(record);
            }
        }
        Ok(records)
    }

    /// [`Self::records`] that are to stay in memory, and so take room in the budget.
    pub fn retained(&self, index: &Index, blocks: &[u32], is_wanted: impl Fn(&Record) -> bool) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for block in blocks {
            let (opened, more) = (self.open(index, *block)?, self.records(index, &[*block], &is_wanted)?);
            self.charge(more.len() * (RECORD_BYTES + opened.excerpt.weight / opened.excerpt.records.len().max(1)))?;
            records.extend(more);
        }
        Ok(records)
    }

    /// Adds to the reading's room, in few steps.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.uncharged.set(self.uncharged.get() + bytes);
        if self.uncharged.get() < CHARGED_FROM { Ok(()) } else { self.journal.source.reserve(self.uncharged.take()) }
    }

    /// The large values that the records which have been read may have stubs for.
    pub fn missing(&self) -> Missing {
        self.missing.borrow().clone()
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
                self.missing.take();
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
        self.missing.borrow_mut().extend(&excerpt.missing);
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

/// Every value in a record.
fn values_of(record: &mut Record) -> Vec<&mut Value> {
    let mut values = Vec::new();
    let payloads: Vec<&mut Payload> = match record {
        Record::Started(start) => {
            let start = Arc::make_mut(start);
            values.extend(&mut start.kept);
            vec![&mut start.outputs]
        }
        Record::Began(began) => {
            let began = Arc::make_mut(began);
            if let Opening::Call { credentials, .. } = &mut began.opening {
                values.extend(credentials.as_mut().map(|credentials| &mut credentials.value));
            }
            began.inputs.iter_mut().collect()
        }
        Record::Progressed(_, CallStep::Failed(attempt)) => Arc::make_mut(attempt).outputs.iter_mut().collect(),
        Record::Progressed(_, CallStep::Pending { state, .. }) => return vec![state],
        Record::Progressed(_, CallStep::Subscribed(reply)) => reply.iter_mut().collect(),
        Record::Ended(ended) => {
            let ended = Arc::make_mut(ended);
            let operands = ended.changes.iter_mut().map(|change| &mut change.operand);
            [&mut ended.inputs, &mut ended.outputs, &mut ended.tracked].into_iter().flatten().chain(operands).collect()
        }
        Record::Finished(finish) => Arc::make_mut(finish).outputs.iter_mut().collect(),
        Record::Inherited(_, inheritance) => inheritance.inputs.iter_mut().chain(&mut inheritance.result).collect(),
        Record::Kept(_, kept) => kept.changes.iter_mut().map(|change| &mut change.operand).collect(),
        Record::Forked(_, fork) => fork.value.iter_mut().collect(),
        Record::Noted(payload) | Record::Valued(_, payload) => vec![payload],
        Record::Progressed(_, CallStep::Child { .. })
        | Record::Iterated(..)
        | Record::Cancelled(_)
        | Record::Tallied(..) => Vec::new(),
    };
    values.extend(payloads.into_iter().map(|payload| &mut payload.value));
    values
}
