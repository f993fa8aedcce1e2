//! Records as bytes. `docs/architecture.md` describes the format, which every later version must go on reading.

mod decode;
mod encode;
mod excerpt;
mod large;
mod marked;
mod replay;
mod reseal;
mod residents;
mod signal;
mod value_reader;
mod value_writer;
mod wire;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use store::{Blob, BlobHash, Entry, RunId};

pub(crate) use excerpt::{Cutter, Excerpt, Piece};
pub(crate) use replay::Replay;
pub use reseal::reseal_store;
pub use signal::{decode_signal, encode_signal};
pub use value_reader::Missing;

use crate::keyring::Keyring;
use crate::large::Loaded;
use crate::record::Record;
use crate::state::{Memory, Pin, State};
use crate::{Error, Result, Version};
use value_reader::ValueReader;
use value_writer::ValueWriter;
use wire::Input;

const FORMAT: u8 = 1;
const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;
const COMPRESSED_FROM: usize = 2048;
/// A run with fewer records than this is rebuilt quickly enough without a snapshot.
const RECORDS_BETWEEN_SNAPSHOTS: usize = 512;
/// About the memory of a record and its slot, less its values.
const RECORD_WEIGHT: usize = 400;

/// The large values that have been fetched, uncompressed.
pub type Blobs = HashMap<BlobHash, Bytes>;

/// Appends to one run's journal.
pub struct Writer {
    version: Arc<Version>,
    keyring: Arc<Keyring>,
    values: ValueWriter,
    stored_blobs: HashSet<BlobHash>,
    sequence: u32,
    growth: Growth,
}

/// Sizes are before compression, and without large values.
#[derive(Default, Clone, Copy)]
struct Growth {
    snapshot_bytes: usize,
    snapshot_weight: usize,
    bytes_since: usize,
    records_since: usize,
}

/// The memory of a run's large values.
#[derive(Debug, Default, Clone, Copy)]
pub struct Swept {
    pub now: usize,
    /// What its last sweep left.
    pub kept: usize,
    /// The part of that which no sweep can take.
    pub pinned: usize,
}

impl Growth {
    fn note(&mut self, is_snapshot: bool, bytes: usize, records: usize, weight: usize) {
        if is_snapshot {
            *self = Self { snapshot_bytes: bytes, snapshot_weight: weight, ..Self::default() };
        } else {
            self.bytes_since += bytes;
            self.records_since += records;
        }
    }
}

impl Writer {
    pub fn new(version: Arc<Version>, keyring: Arc<Keyring>) -> Self {
        let (values, stored_blobs, growth) = (ValueWriter::spilling(), HashSet::default(), Growth::default());
        Self { version, keyring, values, stored_blobs, sequence: 0, growth }
    }

    /// The large values that the entry is the first to use are added to `blobs`.
    pub fn entry(&mut self, records: &[Record], blobs: &mut Vec<Blob>) -> Entry {
        self.write(records, false, blobs)
    }

    /// Waiting until the journal has outgrown the last snapshot keeps the cost of snapshots a fixed share of the run's.
    pub fn wants_snapshot(&self) -> bool {
        let Growth { snapshot_bytes, bytes_since, records_since, .. } = self.growth;
        records_since >= RECORDS_BETWEEN_SNAPSHOTS && bytes_since >= 2 * snapshot_bytes
    }

    /// Whether the journal has a snapshot, and how many records follow the last.
    pub fn since_snapshot(&self) -> (bool, usize) {
        (self.growth.snapshot_bytes > 0, self.growth.records_since)
    }

    /// Whether its small values weigh more than `bytes`, and a snapshot might let go of a fair share of them.
    pub fn outweighs(&self, bytes: usize) -> bool {
        self.values.weight > bytes.max(self.growth.snapshot_weight / 4 * 5)
    }

    pub fn snapshot(&mut self, records: &[Record], blobs: &mut Vec<Blob>) -> Entry {
        (self.values.table, self.values.weight) = Default::default();
        self.write(records, true, blobs)
    }

    /// About the memory of the run. The writer holds on to all that the run has recorded since its last snapshot.
    pub fn weight(&self) -> usize {
        self.values.weight + self.resident_weight()
    }

    /// Of the large values in memory.
    pub fn resident_weight(&self) -> usize {
        self.values.residents.weight()
    }

    /// Of the small values that the run had a use for at its last snapshot.
    pub fn snapshot_weight(&self) -> usize {
        self.growth.snapshot_weight
    }

    /// Swaps for stubs the large values that are neither pinned nor in use. All that it has written must be on disk.
    pub fn sweep(&mut self, state: &mut State) -> Swept {
        let mut sweep = self.values.residents.sweep();
        let mut mark = |wanted: Pin| {
            state.visit_values(&mut |value, pin| _ = (pin == wanted).then(|| sweep.mark(value)));
            sweep.marked_weight()
        };
        let (pinned, _) = (mark(Pin::Run), mark(Pin::Action));
        state.visit_values(&mut |value, pin| _ = (pin == Pin::Outline).then(|| sweep.mark_alone(value)));
        state.stubs.needed().chain(state.stubs.recently_read()).for_each(|large| sweep.mark_large(large));

        let mut has_stubbed = false;
        state.visit_values(&mut |value, _| {
            if let Some(stubbed) = sweep.stubbed(value) {
                (*value, has_stubbed) = (stubbed, true);
            }
        });
        // Only the run's first record needs the trigger's bytes.
        Arc::make_mut(&mut state.start).raw = None;
        state.stubs.exist |= has_stubbed;
        state.stubs.retain(|large| sweep.keeps(large));
        self.values.table.sweep(&mut sweep);
        sweep.finish();
        Swept { now: self.resident_weight(), kept: self.resident_weight(), pinned }
    }

    /// Gives a state the values that it wanted, which later records can then refer to.
    pub fn bring_back(&mut self, loaded: &[Loaded], state: &mut State) {
        for loaded in loaded {
            self.values.residents.add(loaded.clone());
            state.stubs.add(loaded.clone());
        }
    }

    fn write(&mut self, records: &[Record], is_snapshot: bool, blobs: &mut Vec<Blob>) -> Entry {
        self.values.out = Vec::with_capacity(1024);
        self.values.out.extend([FORMAT, PLAIN]);
        encode::records(records, &mut self.values, &self.version.program, &self.keyring);
        let mut bytes = std::mem::take(&mut self.values.out);

        self.values.weight += records.len() * RECORD_WEIGHT;
        self.growth.note(is_snapshot, bytes.len(), records.len(), self.values.weight);
        let new = self.values.spilled.drain(..).filter(|(hash, _)| self.stored_blobs.insert(*hash));
        blobs.extend(new.map(|(hash, data)| Blob { hash, data: compress(&data).into() }));
        let of_others = self.values.referred.drain(..).filter(|large| self.stored_blobs.insert(large.hash));
        blobs.extend(of_others.map(|large| Blob::stored(large.hash)));
        if bytes.len() >= COMPRESSED_FROM {
            bytes = [&[FORMAT, COMPRESSED][..], &compress(&bytes[2..])].concat();
        }
        self.sequence += 1;
        Entry { sequence: self.sequence - 1, is_snapshot, records: bytes }
    }
}

/// A journal as read with the large values at hand. Each of the others is a stub, listed in `missing`.
pub struct Reading {
    /// With the first entry's records, snapshot or not, and no later snapshot's.
    pub records: Vec<Record>,
    pub missing: Missing,
    values: Vec<expr::Value>,
    weight: usize,
    sequence: u32,
    growth: Growth,
}

impl Reading {
    pub fn new(entries: &[Entry], blobs: &Blobs, version: &Version, keyring: &Keyring) -> Result<Self> {
        let mut values = ValueReader::new(blobs, Some(keyring));
        let (mut records, mut growth) = (Vec::new(), Growth::default());
        for (position, entry) in entries.iter().enumerate() {
            if entry.is_snapshot {
                (values.table, values.weight) = Default::default();
            }
            let bytes = body(&entry.records)?;
            let read = decode::records(&mut Input(&bytes), &mut values, &version.program, keyring)?;
            values.weight += read.len() * RECORD_WEIGHT;
            growth.note(entry.is_snapshot, bytes.len(), read.len(), values.weight);
            if position == 0 || !entry.is_snapshot {
                records.extend(read);
            }
        }
        let sequence = entries.last().map_or(0, |entry| entry.sequence + 1);
        Ok(Self { records, missing: values.missing, values: values.table, weight: values.weight, sequence, growth })
    }

    /// The state that a run goes on from, once its pinned values are loaded.
    pub fn fold(&self, run: RunId, version: Arc<Version>) -> Result<State> {
        let mut state = State::fold(run, version, &self.records, Memory::Working)?;
        state.stubs.exist = !self.missing.is_empty();
        Ok(state)
    }

    /// A writer that goes on where the journal ends, and can refer to the values in it.
    pub fn into_writer(self, version: Arc<Version>, keyring: Arc<Keyring>, blobs: &Blobs) -> Writer {
        let mut writer = Writer::new(version, keyring);
        self.values.into_iter().for_each(|value| writer.values.table.keep(value));
        writer.values.weight = self.weight;
        let stored_blobs = blobs.keys().copied().chain(self.missing.all().iter().map(|large| large.hash)).collect();
        Writer { stored_blobs, sequence: self.sequence, growth: self.growth, ..writer }
    }
}

pub(crate) fn stored_size(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| entry.records.len()).sum()
}

/// About the memory of their records.
pub(crate) fn unfolded_size(entries: &[Entry]) -> usize {
    32 * stored_size(entries)
}

pub(crate) fn body(entry: &[u8]) -> Result<Cow<'_, [u8]>> {
    match entry {
        [FORMAT, PLAIN, body @ ..] => Ok(body.into()),
        [FORMAT, COMPRESSED, body @ ..] => Ok(decompress(body)?.into()),
        _ => Err(Error::damaged("a journal entry is in a format that this version of Millrace doesn't know")),
    }
}

pub(crate) fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut compressed = zstd::bulk::compress(bytes, 1).expect("compressing into memory can't fail");
    compressed.shrink_to_fit();
    compressed
}

pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::decode_all(bytes).map_err(Error::damaged)
}
