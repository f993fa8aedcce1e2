//! Tells a file that has grown from one that was written over, and both from one that was only renamed.

use std::cmp::Ordering;
use std::io::{self, Read, Seek, SeekFrom};

use expr::Value;

use super::number;
use super::path::FilePath;
use super::stamp::{Stamp, digest};
use super::store::{FileStore, Stat};

const LENGTH: u64 = 4096;
/// How many pieces of 64 kB from a file's start are compared.
const HEAD_PIECES: usize = 256;

/// Where a file ended, and with which bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tail {
    /// See [`file_key`].
    pub file: i64,
    size: u64,
    digest: i64,
    /// How many zeros those bytes ended in. Some programs set a file's size first, and then fill it.
    blank: u64,
    /// The digest of its start.
    head: i64,
    /// See [`Stat::changed`].
    changed: i64,
}

/// A file holds other bytes, though its size and time may be as they were.
pub struct Rewritten;

/// Stays the same while a file grows.
pub fn file_key(path: &FilePath, stat: &Stat) -> i64 {
    if stat.tells_files_apart { Stamp::of(stat).identity } else { digest(&[path.name().as_bytes()]) }
}

impl Tail {
    pub fn read(file: i64, stat: &Stat, mut source: impl Read + Seek) -> io::Result<Self> {
        let (size, head) = (stat.size, digest_of_head(&mut source)?);
        let end = bytes_before(size, source)?;
        let blank = end.iter().rev().take_while(|byte| **byte == 0).count() as u64;
        Ok(Self { file, size, digest: digest(&[&end]), blank, head, changed: stat.changed })
    }

    /// Whether the file at `path` is this one with more in it. None if it is another file, or can't be read.
    pub fn has_grown(self, store: &dyn FileStore, path: &FilePath) -> Option<bool> {
        let (file, stat) = store.open(path).ok().filter(|(_, found)| file_key(path, found) == self.file)?;
        let mut end = bytes_before(self.size, file).ok()?;
        let is_intact = digest(&[&end]) == self.digest;
        end.iter_mut().rev().take(self.blank as usize).for_each(|byte| *byte = 0);
        let is_continued = digest(&[&end]) == self.digest;
        Some(match stat.size.cmp(&self.size) {
            Ordering::Less => false,
            Ordering::Equal => is_continued && !is_intact,
            Ordering::Greater => is_continued,
        })
    }

    /// Whether the file has certainly not been written to since.
    pub fn is_current(self, stat: &Stat) -> bool {
        self.changed == stat.changed
    }

    /// The same, as of the file at `path` now. One that can't be read is taken to be as it was.
    pub fn refreshed(self, store: &dyn FileStore, path: &FilePath) -> Result<Self, Rewritten> {
        let touched = store.open(path).ok().filter(|(_, stat)| !self.is_current(stat));
        match touched.and_then(|(file, stat)| Self::read(self.file, &stat, file).ok()) {
            Some(now) if (Self { changed: self.changed, ..now }) != self => Err(Rewritten),
            now => Ok(now.unwrap_or(self)),
        }
    }

    /// Names the file as it was.
    pub fn mark(self) -> i64 {
        digest(&[&self.file.to_le_bytes(), &self.size.to_le_bytes(), &self.digest.to_le_bytes()])
    }

    pub fn to_value(self) -> Value {
        let Self { file, size, digest, blank, head, changed } = self;
        Value::array([file.into(), number(size), digest.into(), number(blank), head.into(), changed.into()])
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        let numbers: Vec<_> = value.as_array()?.iter().map(Value::as_integer).collect::<Option<_>>()?;
        let [file, size, digest, blank, head, changed] = numbers[..] else { return None };
        Some(Self { file, size: size.try_into().ok()?, digest, blank: blank.try_into().ok()?, head, changed })
    }
}

fn bytes_before(end: u64, mut source: impl Read + Seek) -> io::Result<Vec<u8>> {
    let (length, mut bytes) = (end.min(LENGTH), Vec::new());
    source.seek(SeekFrom::Start(end - length))?;
    source.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

fn digest_of_head(mut source: impl Read + Seek) -> io::Result<i64> {
    let (mut head, mut piece) = (0_i64, Vec::new());
    source.rewind()?;
    for _ in 0..HEAD_PIECES {
        piece.clear();
        if source.by_ref().take(64 << 10).read_to_end(&mut piece)? == 0 {
            break;
        }
        head = digest(&[&head.to_le_bytes(), &piece]);
    }
    Ok(head)
}
