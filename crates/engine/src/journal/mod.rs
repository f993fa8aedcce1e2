//! Records as bytes. `docs/architecture.md` describes the format, which every later version must go on reading.

mod decode;
mod encode;
mod signal;
mod value_reader;
mod value_writer;
mod wire;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use store::{Blob, BlobHash, Entry};

pub use signal::{decode_signal, encode_signal};
pub use value_reader::Missing;

use crate::keyring::Keyring;
use crate::record::Record;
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
/// The writer holds on to each value since the last snapshot, so a few large ones call for one too.
const BYTES_BETWEEN_SNAPSHOTS: usize = 128 << 20;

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

/// Sizes are before compression, large values included.
#[derive(Default, Clone, Copy)]
struct Growth {
    snapshot_bytes: usize,
    bytes_since: usize,
    records_since: usize,
}

impl Growth {
    fn note(&mut self, is_snapshot: bool, bytes: usize, records: usize) {
        if is_snapshot {
            *self = Self { snapshot_bytes: bytes, ..Self::default() };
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
        let Growth { snapshot_bytes, bytes_since, records_since } = self.growth;
        (records_since >= RECORDS_BETWEEN_SNAPSHOTS || bytes_since >= BYTES_BETWEEN_SNAPSHOTS)
            && bytes_since >= 2 * snapshot_bytes
    }

    pub fn snapshot(&mut self, records: &[Record], blobs: &mut Vec<Blob>) -> Entry {
        self.values = ValueWriter::spilling();
        self.write(records, true, blobs)
    }

    fn write(&mut self, records: &[Record], is_snapshot: bool, blobs: &mut Vec<Blob>) -> Entry {
        self.values.out = Vec::with_capacity(1024);
        self.values.out.extend([FORMAT, PLAIN]);
        encode::records(records, &mut self.values, &self.version.program, &self.keyring);
        let mut bytes = std::mem::take(&mut self.values.out);

        let spilled = self.values.take_spilled();
        let size = bytes.len() + spilled.iter().map(|(_, data)| data.len()).sum::<usize>();
        self.growth.note(is_snapshot, size, records.len());
        let new = spilled.into_iter().filter(|(hash, _)| self.stored_blobs.insert(*hash));
        blobs.extend(new.map(|(hash, data)| Blob { hash, data: compress(&data).into() }));
        if bytes.len() >= COMPRESSED_FROM {
            bytes = [&[FORMAT, COMPRESSED][..], &compress(&bytes[2..])].concat();
        }
        self.sequence += 1;
        Entry { sequence: self.sequence - 1, is_snapshot, records: bytes }
    }
}

/// A journal as read with the large values at hand. Each of the others is a placeholder, listed in `missing`.
pub struct Reading {
    /// With the first entry's records, snapshot or not, and no later snapshot's.
    pub records: Vec<Record>,
    pub missing: Missing,
    values: Vec<expr::Value>,
    sequence: u32,
    growth: Growth,
}

impl Reading {
    pub fn new(entries: &[Entry], blobs: &Blobs, version: &Version, keyring: &Keyring) -> Result<Self> {
        let mut values = ValueReader::new(blobs);
        let (mut records, mut growth) = (Vec::new(), Growth::default());
        for (position, entry) in entries.iter().enumerate() {
            if entry.is_snapshot {
                values.table.clear();
            }
            let bytes = body(&entry.records)?;
            let read = decode::records(&mut Input(&bytes), &mut values, &version.program, keyring)?;
            growth.note(entry.is_snapshot, bytes.len() + std::mem::take(&mut values.blob_bytes_read), read.len());
            if position == 0 || !entry.is_snapshot {
                records.extend(read);
            }
        }
        let sequence = entries.last().map_or(0, |entry| entry.sequence + 1);
        Ok(Self { records, missing: values.missing, values: values.table, sequence, growth })
    }

    /// A writer that goes on where the journal ends, and can refer to the values in it.
    pub fn into_writer(self, version: Arc<Version>, keyring: Arc<Keyring>, blobs: &Blobs) -> Writer {
        let mut writer = Writer::new(version, keyring);
        self.values.into_iter().for_each(|value| writer.values.keep(&value));
        Writer { stored_blobs: blobs.keys().copied().collect(), sequence: self.sequence, growth: self.growth, ..writer }
    }
}

fn body(entry: &[u8]) -> Result<Cow<'_, [u8]>> {
    match entry {
        [FORMAT, PLAIN, body @ ..] => Ok(body.into()),
        [FORMAT, COMPRESSED, body @ ..] => Ok(decompress(body)?.into()),
        _ => Err(Error::damaged("a journal entry is in a format that this version of Millrace doesn't know")),
    }
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 1).expect("compressing into memory can't fail")
}

pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::decode_all(bytes).map_err(Error::damaged)
}
