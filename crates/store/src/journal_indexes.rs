use std::ops::Range;

use async_trait::async_trait;

use crate::{Entry, Result, RunId};

/// Reading a journal in parts, and keeping the index that says which part holds what.
#[async_trait]
pub trait JournalIndexes {
    async fn journal_extent(&self, run: RunId) -> Result<JournalExtent>;

    /// The entries with these sequence numbers, up to the first that brings their size to `bytes`.
    async fn journal_part(&self, run: RunId, sequences: Range<u32>, bytes: u32) -> Result<Vec<Entry>>;

    async fn index_page(&self, run: RunId, page: u32) -> Result<Option<Vec<u8>>>;

    /// False, with nothing written, if the index is no longer the one that the write builds on or the run has gone.
    async fn save_index(&self, run: RunId, write: &IndexWrite) -> Result<bool>;
}

/// How far a journal and its index go, at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JournalExtent {
    pub entries: u32,
    pub index: Option<IndexHead>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexHead {
    /// How many of the journal's entries the index covers.
    pub entries: u32,
    pub data: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct IndexWrite {
    /// How many entries the index covered when it was read, or 0 if there was none.
    pub builds_on: u32,
    pub head: IndexHead,
    /// Each replaces any page with its number.
    pub pages: Vec<(u32, Vec<u8>)>,
    pub removed_pages: Vec<u32>,
}
