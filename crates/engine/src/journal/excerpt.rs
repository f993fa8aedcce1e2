//! Reading from the middle of a journal, where a value may refer to one that was kept before the part that is read.

use std::cell::RefCell;
use std::io::Read;
use std::ops::Range;

use expr::Value;
use foldhash::HashMap;

use super::value_reader::{Missing, Outside, ValueReader};
use super::wire::{Input, malformed};
use super::{Blobs, COMPRESSED, FORMAT, body, decode};
use crate::keyring::Keyring;
use crate::large::{Part, address};
use crate::record::Record;
use crate::{Error, Result, Version};

/// Consecutive records, with a stub for each value that they take from earlier ones.
pub struct Excerpt {
    pub records: Vec<Record>,
    pub missing: Missing,
    /// About the memory of their values.
    pub weight: usize,
    /// The values that it keeps, by position. A stub that stands for many in a row is listed once.
    kept: Vec<(usize, Value)>,
    /// By address, so that a part that is shared stays shared.
    resolved: RefCell<HashMap<usize, Value>>,
}

fn value_reader<'a>(blobs: &'a Blobs, keyring: &'a Keyring) -> ValueReader<'a> {
    let mut values = ValueReader::new(blobs, Some(keyring));
    values.is_excerpt = true;
    values
}

impl Excerpt {
    /// Each part is whole records of one entry, with the time that they count from.
    pub fn new(parts: &[(&[u8], i64)], blobs: &Blobs, version: &Version, keyring: &Keyring) -> Result<Self> {
        let (mut values, mut records) = (value_reader(blobs, keyring), Vec::new());
        for (bytes, mut last_time) in parts.iter().copied() {
            let input = &mut Input(bytes);
            while !input.0.is_empty() {
                records.push(decode::record(input, &mut last_time, &mut values, &version.program, keyring)?);
            }
        }
        let mut kept: Vec<(usize, Value)> = Vec::new();
        for (position, value) in values.table.into_iter().enumerate() {
            if !value.is_stub() || kept.last().is_none_or(|(_, last)| *last != value) {
                kept.push((position, value));
            }
        }
        Ok(Self { records, missing: values.missing, weight: values.weight, kept, resolved: RefCell::default() })
    }

    pub fn kept(&self, position: usize) -> Result<&Value> {
        let up_to = self.kept.partition_point(|(first, _)| *first <= position);
        self.kept[..up_to].last().map(|(_, value)| value).ok_or_else(malformed)
    }

    /// One of the excerpt's values, with what `earlier` gives for the distance of each that it takes from outside.
    pub fn resolve(&self, value: &Value, earlier: &dyn Fn(usize) -> Result<Value>) -> Result<Value> {
        if let Value::Stub(stub) = value
            && let Some(Outside { distance, part }) = stub.location()
        {
            let kept = earlier(*distance)?;
            let Some(index) = part else { return Ok(kept) };
            return Ok(Part::stub(&Part::of(&kept).ok_or_else(malformed)?.large, *index));
        }
        let Some(at) = address(value).filter(|_| value.children().next().is_some()) else { return Ok(value.clone()) };
        if let Some(known) = self.resolved.borrow().get(&at) {
            return Ok(known.clone());
        }
        let children = value.children().map(|child| self.resolve(child, earlier)).collect::<Result<Vec<_>>>()?;
        let mut children = children.into_iter();
        let resolved = value.with_children_swapped(|_| children.next()).ok_or_else(malformed)?;
        self.resolved.borrow_mut().insert(at, resolved.clone());
        Ok(resolved)
    }
}

/// Cuts an entry into pieces of whole records, and holds only a window of it uncompressed.
pub struct Cutter<'a> {
    rest: Option<Box<dyn Read + 'a>>,
    window: Vec<u8>,
    window_bytes: usize,
    /// Where in the window the next piece starts.
    start: usize,
    last_time: i64,
    fits: bool,
}

pub struct Piece<'a> {
    /// With stubs for large and earlier values.
    pub records: Vec<Record>,
    /// How many values the records keep for later ones to refer to.
    pub kept: usize,
    /// About the memory of their values.
    pub weight: usize,
    /// Whether they have large values of the first release.
    pub has_dependent_values: bool,
    /// What their times count from.
    pub last_time: i64,
    pub bytes: &'a [u8],
    /// Where the bytes are in the entry's body. Absent for an entry that is larger than the window.
    pub range: Option<Range<usize>>,
    pub is_whole_entry: bool,
}

impl<'a> Cutter<'a> {
    pub fn new(entry: &'a [u8], window_bytes: usize) -> Result<Self> {
        let rest: Box<dyn Read> = match entry {
            [FORMAT, COMPRESSED, body @ ..] => Box::new(zstd::Decoder::with_buffer(body).map_err(Error::damaged)?),
            _ => Box::new(std::io::Cursor::new(body(entry)?)),
        };
        let mut cutter =
            Self { rest: Some(rest), window: Vec::new(), window_bytes, start: 0, last_time: 0, fits: true };
        cutter.read_on()?;
        cutter.fits = cutter.rest.is_none();
        Ok(cutter)
    }

    /// The next records, until there are `most_records` of them or they fill `most_bytes`.
    pub fn piece(
        &mut self,
        (most_records, most_bytes): (usize, usize),
        version: &Version,
        keyring: &Keyring,
    ) -> Result<Option<Piece<'_>>> {
        let blobs = Blobs::default();
        loop {
            let (mut values, mut records, mut last_time) = (value_reader(&blobs, keyring), Vec::new(), self.last_time);
            let (unread, mut decoded) = (&self.window[self.start..], Ok(()));
            let input = &mut Input(unread);
            let is_full = |records: usize, left: usize| records >= most_records || unread.len() - left >= most_bytes;
            while decoded.is_ok() && !input.0.is_empty() && !is_full(records.len(), input.0.len()) {
                let record = decode::record(input, &mut last_time, &mut values, &version.program, keyring);
                decoded = record.map(|record| records.push(record));
            }
            // The window may end in the middle of a record.
            if self.rest.is_some() && (decoded.is_err() || records.is_empty()) {
                self.read_on()?;
                continue;
            }
            decoded?;
            let range = self.start..self.window.len() - input.0.len();
            self.start = range.end;
            return Ok((!records.is_empty()).then(|| Piece {
                records,
                kept: values.table.len(),
                weight: values.weight,
                has_dependent_values: !values.missing.dependent().is_empty(),
                last_time: std::mem::replace(&mut self.last_time, last_time),
                bytes: &self.window[range.clone()],
                is_whole_entry: self.fits && range.len() == self.window.len(),
                range: self.fits.then_some(range),
            }));
        }
    }

    fn read_on(&mut self) -> Result<()> {
        self.window.drain(..std::mem::take(&mut self.start));
        let Some(rest) = &mut self.rest else { return Ok(()) };
        let wanted = self.window_bytes.max(self.window.len());
        if rest.take(wanted as u64).read_to_end(&mut self.window).map_err(Error::damaged)? < wanted {
            self.rest = None;
        }
        Ok(())
    }
}
