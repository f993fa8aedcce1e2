//! Reads a journal from its beginning, a few records at a time.

use std::collections::VecDeque;

use store::Entry;

use super::value_reader::ValueReader;
use super::wire::Input;
use super::{Blobs, Missing, body, decode};
use crate::keyring::Keyring;
use crate::record::Record;
use crate::{Result, Version};

/// How much of an entry's body one call decodes, but for the record that passes it.
const BYTES_AT_ONCE: usize = 256 << 10;

/// It holds only the values that later records may refer to: those since the last snapshot.
pub struct Replay<'a> {
    version: &'a Version,
    keyring: &'a Keyring,
    values: ValueReader<'a>,
    unread: VecDeque<Entry>,
    /// The entry that is being read, how far, and what its next time counts from.
    body: Vec<u8>,
    position: usize,
    last_time: i64,
    is_snapshot: bool,
}

impl<'a> Replay<'a> {
    pub fn new(blobs: &'a Blobs, version: &'a Version, keyring: &'a Keyring) -> Self {
        let (values, unread) = (ValueReader::new(blobs, Some(keyring)), VecDeque::new());
        Self { version, keyring, values, unread, body: Vec::new(), position: 0, last_time: 0, is_snapshot: false }
    }

    /// The entries that follow those it has had.
    pub fn feed(&mut self, entries: Vec<Entry>) {
        self.unread.extend(entries);
    }

    pub fn is_drained(&self) -> bool {
        self.unread.is_empty() && self.position == self.body.len()
    }

    /// The next records, and at most so many. There may be none, since a snapshot's are passed over.
    pub fn take(&mut self, most: usize) -> Result<Vec<Record>> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        while records.len() < most && bytes < BYTES_AT_ONCE {
            if self.position == self.body.len() {
                let Some(entry) = self.unread.pop_front() else { break };
                if entry.is_snapshot {
                    (self.values.table, self.values.weight) = Default::default();
                }
                self.body = body(&entry.records)?.into_owned();
                (self.position, self.last_time, self.is_snapshot) = (0, 0, entry.is_snapshot);
                continue;
            }
            let input = &mut Input(&self.body[self.position..]);
            let record =
                decode::record(input, &mut self.last_time, &mut self.values, &self.version.program, self.keyring)?;
            let end = self.body.len() - input.0.len();
            bytes += end - std::mem::replace(&mut self.position, end);
            records.extend((!self.is_snapshot).then_some(record));
        }
        Ok(records)
    }

    /// About the memory that it holds.
    pub fn weight(&self) -> usize {
        self.values.weight + self.body.len()
    }

    pub fn into_missing(self) -> Missing {
        self.values.missing
    }
}
