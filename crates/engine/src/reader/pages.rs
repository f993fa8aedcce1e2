//! The pages of an index. A page never changes, so whoever has read an index's head sees it as it was at that moment.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Source;
use super::blocks::Block;
use super::rows::Row;
use super::tree::Link;
use crate::journal::{compress, decompress};
use crate::{Error, Result};

const CACHED_PAGES: usize = 48;

#[derive(Serialize, Deserialize)]
pub enum Page {
    Leaf(Vec<Row>),
    Branch(Vec<Link>),
    Blocks(Vec<Block>),
    /// Records copied from an entry that is too large to read for their sake.
    Records(Vec<u8>),
}

pub struct Pages<'a> {
    source: &'a dyn Source,
    /// The number of the next new page.
    pub next: u32,
    /// New pages, which a short run never needs as bytes.
    fresh: HashMap<u32, Rc<Page>>,
    /// New pages that are ready to save.
    pub packed: HashMap<u32, Vec<u8>>,
    /// Saved pages that new ones have replaced.
    pub replaced: Vec<u32>,
    cache: RefCell<HashMap<u32, Rc<Page>>>,
    /// Someone else has moved the index on, and the reading must start again.
    is_outdated: &'a Cell<bool>,
}

pub fn malformed() -> Error {
    Error::damaged("the index of a journal is malformed")
}

pub fn pack(content: &impl Serialize) -> Vec<u8> {
    compress(&postcard::to_stdvec(content).expect("encoding into memory can't fail"))
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(&decompress(bytes)?).map_err(|_| malformed())
}

impl<'a> Pages<'a> {
    pub fn new(source: &'a dyn Source, next: u32, is_outdated: &'a Cell<bool>) -> Self {
        let (fresh, packed, replaced, cache) = Default::default();
        Self { source, next, fresh, packed, replaced, cache, is_outdated }
    }

    pub fn get(&self, number: u32) -> Result<Rc<Page>> {
        let mut cache = self.cache.borrow_mut();
        if let Some(page) = self.fresh.get(&number).or(cache.get(&number)) {
            return Ok(page.clone());
        }
        let page = Rc::new(match self.packed.get(&number) {
            Some(bytes) => unpack(bytes)?,
            None => unpack::<Page>(&self.source.index_page(number)?.ok_or_else(|| self.outdated())?)?,
        });
        if cache.len() >= CACHED_PAGES {
            cache.clear();
        }
        cache.insert(number, page.clone());
        Ok(page)
    }

    /// Takes a page out, for a changed copy to replace it.
    pub fn take(&mut self, number: u32) -> Result<Page> {
        let page = self.get(number)?;
        self.cache.get_mut().remove(&number);
        if self.fresh.remove(&number).is_none() && self.packed.remove(&number).is_none() {
            self.replaced.push(number);
        }
        Rc::into_inner(page).ok_or_else(malformed)
    }

    pub fn add(&mut self, page: Page) -> u32 {
        self.fresh.insert(self.next, Rc::new(page));
        self.next += 1;
        self.next - 1
    }

    pub fn pack(&mut self) {
        self.packed.extend(self.fresh.drain().map(|(number, page)| (number, pack(&*page))));
    }

    /// It only unwinds the reading, so it is not of a kind that gets logged.
    pub fn outdated(&self) -> Error {
        self.is_outdated.set(true);
        Error::conflict("IndexMovedOn", "The run's index has moved on.")
    }
}
