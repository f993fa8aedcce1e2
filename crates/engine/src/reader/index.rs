//! The index of one journal, and how it takes in the entries that it doesn't cover yet.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};

use ring::digest;
use serde::{Deserialize, Serialize};
use store::{Entry, IndexHead, IndexWrite};
use wdl::Status;
use wdl::plan::{ActionId, Step};

use super::Journal;
use super::blocks::{Block, Location};
use super::pages::{Page, Pages, malformed, pack, unpack};
use super::rows::{Table, Update, columns};
use super::tree::{Link, Updater};
use crate::journal::{Cutter, Piece};
use crate::record::Record;
use crate::{Error, Result};

/// Changes whenever a page's or the head's form does. An index in another form is made again.
const FORMAT: u8 = 2;
/// How many saves a replaced page outlasts, for those who are reading by an earlier head.
const SAVES_OF_GRACE: usize = 4;
const ENTRIES_AT_ONCE: u32 = 1024;
const BYTES_AT_ONCE: u32 = 512 << 10;
/// About as many bytes as take as long to read as one record.
const BYTES_PER_RECORD: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    pub tables: BTreeMap<Table, Link>,
    /// The blocks with records of the run as a whole.
    pub run_blocks: Vec<u32>,
    pub inheritance_blocks: Vec<u32>,
    pub note_blocks: Vec<u32>,
    /// How many records the journal has outside its snapshots, and about the memory of their values.
    pub records: usize,
    pub value_weight: usize,
    /// Whether it has large values of the first release.
    pub has_dependent_values: bool,
    /// The action and the indexes of the Response that answered.
    pub response: Option<(ActionId, Vec<u32>)>,
    pub is_finished: bool,
    /// Where a failed run failed. It is worked out once, for the last save.
    pub cause: Option<(ActionId, Vec<u32>)>,
    /// The pages that list the blocks, each with the position of its first value.
    block_pages: Vec<(u32, u64)>,
    blocks: u32,
    values: u64,
    next_page: u32,
    /// The pages that each of the last saves replaced.
    replaced: VecDeque<Vec<u32>>,
}

pub struct Index<'a> {
    journal: Journal<'a>,
    pub head: Head,
    pub pages: Pages<'a>,
    /// How many entries it covers.
    entries: u32,
    /// How many the index in the store covers.
    pub saved_entries: u32,
    /// The work, in records, that the next reader must do again unless the index is saved.
    pub unsaved_work: usize,
    can_save: bool,
}

/// What has been read and is not in pages yet.
#[derive(Default)]
struct Batch {
    blocks: Vec<Block>,
    /// The records and the bytes of the last block, if further small entries may join it.
    open_block: Option<(usize, usize)>,
    updates: BTreeMap<Table, BTreeMap<Vec<u32>, Vec<Update>>>,
    work: usize,
}

pub fn is_of_whole_run(record: &Record) -> bool {
    matches!(record, Record::Started(_) | Record::Cancelled(_) | Record::Finished(_))
}

impl<'a> Index<'a> {
    pub fn new(journal: Journal<'a>, saved: Option<IndexHead>, is_outdated: &'a Cell<bool>) -> Result<Self> {
        let saved_entries = saved.as_ref().map_or(0, |saved| saved.entries);
        let usable = saved.as_ref().and_then(|saved| saved.data.strip_prefix(signature(&journal).as_ref()));
        let (head, entries) = match usable {
            Some(head) => (unpack(head)?, saved_entries),
            None => (Head::default(), 0),
        };
        let pages = Pages::new(journal.source, head.next_page, is_outdated);
        Ok(Self { journal, head, pages, entries, saved_entries, unsaved_work: 0, can_save: true })
    }

    /// Takes in the entries before `end`, saving on the way. Gives the last ones that it read.
    pub fn catch_up(&mut self, end: u32) -> Result<Vec<Entry>> {
        let (mut batch, mut entries) = (Batch::default(), Vec::new());
        while self.entries < end {
            entries = self.journal.entries(self.entries..end.min(self.entries + ENTRIES_AT_ONCE), BYTES_AT_ONCE)?;
            for entry in &entries {
                if self.unsaved_work >= self.journal.layout.batch_work {
                    self.merge(std::mem::take(&mut batch))?;
                    if !self.save() {
                        return Err(self.pages.outdated());
                    }
                }
                self.take_in(entry, &mut batch)?;
            }
        }
        self.merge(batch)?;
        Ok(entries)
    }

    fn take_in(&mut self, entry: &Entry, batch: &mut Batch) -> Result<()> {
        let Journal { version, keyring, layout, .. } = self.journal;
        let mut cutter = Cutter::new(&entry.records, layout.sliced_entry_bytes)?;
        while let Some(piece) = cutter.piece((layout.block_records, layout.block_bytes), version, keyring)? {
            let block = self.add_block(entry, &piece, batch);
            self.head.has_dependent_values |= piece.has_dependent_values;
            // Of a snapshot only the values count, since later entries refer to them.
            if !entry.is_snapshot {
                piece.records.iter().for_each(|record| self.note(record, block, batch));
                self.head.records += piece.records.len();
                self.head.value_weight += piece.weight;
            }
            let work = piece.records.len() + piece.bytes.len() / BYTES_PER_RECORD;
            (batch.work, self.unsaved_work) = (batch.work + work, self.unsaved_work + work);
            // A resume's first entry, or a snapshot, can be as long as a whole run.
            if piece.range.is_none() && batch.work >= layout.batch_work {
                self.merge(std::mem::take(batch))?;
                self.pages.pack();
            }
        }
        self.entries = entry.sequence + 1;
        Ok(())
    }

    /// Gives the number of the block that holds the piece.
    fn add_block(&mut self, entry: &Entry, piece: &Piece, batch: &mut Batch) -> u32 {
        let (layout, sequence) = (self.journal.layout, entry.sequence);
        // A snapshot repeats records, which would count twice in a shared block.
        let may_share = piece.is_whole_entry && !entry.is_snapshot;
        let size = (piece.records.len(), piece.bytes.len());
        let joined = batch.open_block.map(|(records, bytes)| (records + size.0, bytes + size.1));
        let joined = joined.filter(|(records, bytes)| *records <= layout.block_records && *bytes <= layout.block_bytes);
        match batch.blocks.last_mut().filter(|_| may_share && joined.is_some()) {
            Some(Block { location: Location::Entries(sequences), .. }) => {
                (sequences.end, batch.open_block) = (sequence + 1, joined);
            }
            _ => {
                let location = match &piece.range {
                    _ if piece.is_whole_entry => Location::Entries(sequence..sequence + 1),
                    Some(range) => Location::Slice(sequence, range.clone()),
                    None => Location::Page(self.pages.add(Page::Records(piece.bytes.to_vec()))),
                };
                batch.blocks.push(Block { location, last_time: piece.last_time, first_value: self.head.values });
                batch.open_block = may_share.then_some(size);
                self.head.blocks += 1;
            }
        }
        self.head.values += piece.kept as u64;
        self.head.blocks - 1
    }

    fn note(&mut self, record: &Record, block: u32, batch: &mut Batch) {
        let (head, program) = (&mut self.head, &self.journal.version.program);
        let listed_in = match record {
            Record::Inherited(..) => Some(&mut head.inheritance_blocks),
            Record::Noted(_) => Some(&mut head.note_blocks),
            _ => is_of_whole_run(record).then_some(&mut head.run_blocks),
        };
        if let Some(blocks) = listed_in.filter(|blocks| blocks.last() != Some(&block)) {
            blocks.push(block);
        }
        head.is_finished |= matches!(record, Record::Finished(_));
        if let Record::Ended(ended) = record
            && ended.status == Status::Succeeded
            && matches!(program.step(ended.place.action), Step::Response)
        {
            head.response = Some((ended.place.action, ended.place.indexes.clone()));
        }
        let Some((table, indexes, update)) = Update::of(record, block, program) else { return };
        let rows = batch.updates.entry(table).or_default();
        if let Some(updates) = rows.get_mut(&indexes) {
            return updates.push(update);
        }
        rows.insert(indexes.clone(), vec![update]);
        // The iterations around it have rows too, begun or not.
        for (depth, outer) in table.iter().flat_map(|inner| &program.actions[*inner].loops).enumerate() {
            batch.updates.entry(Some(*outer)).or_default().entry(indexes[..=depth].to_vec()).or_default();
        }
    }

    fn merge(&mut self, batch: Batch) -> Result<()> {
        let Journal { version, layout, .. } = self.journal;
        for (table, updates) in batch.updates {
            let mut updater = Updater { pages: &mut self.pages, layout, columns: columns(&version.program, table) };
            let root = updater.update(self.head.tables.remove(&table), &Vec::from_iter(updates))?;
            self.head.tables.extend(root.map(|root| (table, root)));
        }
        if batch.blocks.is_empty() {
            return Ok(());
        }
        let mut blocks = match self.head.block_pages.pop().map(|(last, _)| self.pages.take(last)).transpose()? {
            None => Vec::new(),
            Some(Page::Blocks(blocks)) => blocks,
            Some(_) => return Err(malformed()),
        };
        blocks.extend(batch.blocks);
        for blocks in blocks.chunks(layout.page_blocks) {
            self.head.block_pages.push((self.pages.add(Page::Blocks(blocks.to_vec())), blocks[0].first_value));
        }
        Ok(())
    }

    /// False if someone else has saved first. With a store that takes no writes, as on a full disk, the new pages
    /// stay in memory, compressed.
    pub fn save(&mut self) -> bool {
        self.pages.pack();
        self.unsaved_work = 0;
        if !self.can_save {
            return true;
        }
        self.head.next_page = self.pages.next;
        self.head.replaced.push_back(std::mem::take(&mut self.pages.replaced));
        let kept = if self.head.is_finished { 0 } else { SAVES_OF_GRACE };
        let expired = self.head.replaced.len().saturating_sub(kept);
        let removed_pages = self.head.replaced.drain(..expired).flatten().collect();
        let data = [signature(&self.journal).as_ref(), &pack(&self.head)].concat();
        let write = IndexWrite {
            builds_on: self.saved_entries,
            head: IndexHead { entries: self.entries, data },
            pages: self.pages.packed.clone().into_iter().collect(),
            removed_pages,
        };
        match self.journal.source.save_index(write) {
            Ok(true) => {
                self.pages.packed.clear();
                self.saved_entries = self.entries;
            }
            Ok(false) => return false,
            // Nobody waits for the reading any more, and its next query ends it.
            Err(Error::Draining) => self.can_save = false,
            Err(error) => {
                tracing::warn!(run = %self.journal.run, %error, "cannot save the index of the run's journal");
                self.can_save = false;
            }
        }
        true
    }

    pub fn block(&self, number: u32) -> Result<Block> {
        let per_page = self.journal.layout.page_blocks;
        self.with_blocks(number as usize / per_page, |blocks| blocks.get(number as usize % per_page).cloned())
    }

    /// The number of the block that keeps the value at this position.
    pub fn block_keeping(&self, position: u64) -> Result<u32> {
        let page = self.head.block_pages.partition_point(|(_, first)| *first <= position).saturating_sub(1);
        let last_before = |blocks: &[Block]| blocks.partition_point(|it| it.first_value <= position).checked_sub(1);
        Ok((page * self.journal.layout.page_blocks + self.with_blocks(page, last_before)?) as u32)
    }

    fn with_blocks<T>(&self, page: usize, find: impl FnOnce(&[Block]) -> Option<T>) -> Result<T> {
        match &*self.pages.get(self.head.block_pages.get(page).ok_or_else(malformed)?.0)? {
            Page::Blocks(blocks) => find(blocks).ok_or_else(malformed),
            _ => Err(malformed()),
        }
    }
}

/// All that an index's numbers depend on. The journal names actions, so a later release may number them otherwise.
fn signature(journal: &Journal) -> digest::Digest {
    let actions = journal.version.program.actions.iter().map(|action| (&*action.name, action.slot));
    let basis = (FORMAT, journal.layout.page_blocks, actions.collect::<Vec<_>>());
    digest::digest(&digest::SHA256, &postcard::to_stdvec(&basis).expect("encoding into memory can't fail"))
}
