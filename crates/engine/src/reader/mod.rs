//! Reads a part of a run at the cost of that part, by way of an index of its journal.
//!
//! The index is worked out from the journal alone, and may lag behind it: a reader first takes in the entries that it
//! lacks, in memory. So a short run needs no stored index, and an open or an old one is read like any other.
//! [`crate::History`] gives the same answers from the whole fold. Start at `index`, then `tree` and `blocks`.

mod abridge;
mod blocks;
mod cause;
mod index;
mod pages;
mod references;
mod rows;
mod tree;
mod views;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use store::{BlobHash, Entry, IndexWrite, JournalExtent, RunId};

pub use rows::Filter;
pub use views::{LoopTally, Span};

use crate::keyring::Keyring;
use crate::{Error, Result, Room, Version};
use blocks::BlockReader;
use index::Index;
use views::iteration_record;

/// What the store holds of one run. Each call may block.
pub trait Source {
    fn extent(&self) -> Result<JournalExtent>;
    /// Up to the first entry that brings their size to `bytes`.
    fn entries(&self, sequences: Range<u32>, bytes: u32) -> Result<Vec<Entry>>;
    /// Compressed.
    fn blob(&self, hash: &BlobHash) -> Result<bytes::Bytes>;
    fn index_page(&self, page: u32) -> Result<Option<Vec<u8>>>;
    /// False if someone else has saved first.
    fn save_index(&self, write: IndexWrite) -> Result<bool>;
    /// The reading's room in the memory budget.
    fn room(&self) -> Room;
    /// Waits until that is larger by this much.
    fn reserve(&self, bytes: usize) -> Result<()>;
}

/// The sizes of an index's parts. Work is counted in records.
pub struct Layout {
    pub block_records: usize,
    pub block_bytes: usize,
    /// The blocks of a larger entry are copied into the index, since reading one would mean decompressing it all.
    pub sliced_entry_bytes: usize,
    pub page_blocks: usize,
    pub leaf_cells: usize,
    pub branch_links: usize,
    /// How much work is held in memory before it is saved.
    pub batch_work: usize,
    /// Less work than this is cheaper to repeat than to save.
    pub saved_work: usize,
}

impl Layout {
    pub const USUAL: Self = Self {
        block_records: 256,
        block_bytes: 64 << 10,
        sliced_entry_bytes: 2 << 20,
        page_blocks: 512,
        leaf_cells: 1024,
        branch_links: 32,
        batch_work: 32 << 10,
        saved_work: 2048,
    };
}

/// One run's journal, with what it takes to read it.
#[derive(Clone, Copy)]
pub struct Journal<'a> {
    pub run: RunId,
    pub version: &'a Arc<Version>,
    pub keyring: &'a Keyring,
    pub source: &'a dyn Source,
    pub layout: &'a Layout,
}

/// A run as it was at one moment.
pub struct Reader<'a> {
    journal: Journal<'a>,
    index: Index<'a>,
    blocks: BlockReader<'a>,
    knows_cause: bool,
}

impl Journal<'_> {
    /// Calls `read` again if the index moved on so far meanwhile that its pages were gone.
    pub fn read<T, E: From<Error>>(self, read: impl Fn(&Reader) -> Result<T, E>) -> Result<T, E> {
        let mut extent = self.source.extent()?;
        loop {
            let is_outdated = Cell::new(false);
            let answer = Reader::open(self, extent.clone(), &is_outdated).map_err(E::from).and_then(|it| read(&it));
            if answer.is_ok() || !is_outdated.get() {
                return answer;
            }
            let before = std::mem::replace(&mut extent, self.source.extent()?);
            if extent.index == before.index && extent.entries > 0 {
                return Err(Error::damaged("a page of a journal's index is missing").into());
            }
        }
    }

    fn entries(&self, sequences: Range<u32>, bytes: u32) -> Result<Vec<Entry>> {
        Some(self.source.entries(sequences, bytes)?).filter(|entries| !entries.is_empty()).ok_or(Error::NoRun)
    }
}

impl<'a> Reader<'a> {
    fn open(journal: Journal<'a>, extent: JournalExtent, is_outdated: &'a Cell<bool>) -> Result<Self> {
        if extent.entries == 0 {
            return Err(Error::NoRun);
        }
        let mut index = Index::new(journal, extent.index, is_outdated)?;
        let knows_cause = index.head.is_finished;
        let blocks = BlockReader::new(journal, index.catch_up(extent.entries)?);
        let mut reader = Self { journal, index, blocks, knows_cause };

        let Index { head, unsaved_work, saved_entries, .. } = &reader.index;
        let is_last_save = head.is_finished && !knows_cause && *saved_entries > 0;
        if is_last_save || *unsaved_work >= journal.layout.saved_work {
            reader.index.head.cause = reader.find_cause()?.map(|place| (place.action, place.indexes));
            reader.knows_cause = true;
            // If someone else has saved first, an open run's new pages stay in memory. A later save will cover them.
            if !reader.index.save() && reader.index.head.is_finished {
                return Err(reader.index.pages.outdated());
            }
        }
        Ok(reader)
    }
}
