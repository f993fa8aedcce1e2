//! Tells a file that has grown from one that was written over.

use std::cmp::Ordering;
use std::io::{self, Read, Seek, SeekFrom};

use cap_std::fs::Metadata;
use expr::Value;

use super::mount::Mount;
use super::number;
use super::path::FilePath;
use super::stamp::{Stamp, digest, tells_files_apart};

const LENGTH: u64 = 4096;

/// Where a file ended, and with which bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tail {
    /// See [`file_key`].
    pub file: i64,
    size: u64,
    digest: i64,
}

/// Stays the same while a file grows.
pub fn file_key(path: &FilePath, metadata: &Metadata) -> i64 {
    if tells_files_apart(metadata) { Stamp::of(metadata).identity } else { digest(&[path.name().as_bytes()]) }
}

impl Tail {
    pub fn read(file: i64, size: u64, source: impl Read + Seek) -> io::Result<Self> {
        Ok(Self { file, size, digest: digest_before(size, source)? })
    }

    /// Whether the file at `path` is this one with more in it. None if it is another file, or can't be read.
    pub fn has_grown(self, mount: &Mount, path: &FilePath) -> Option<bool> {
        let (file, metadata) = mount.open(path).ok().filter(|(_, found)| file_key(path, found) == self.file)?;
        let is_intact = digest_before(self.size, file).ok()? == self.digest;
        // Windows sets the size of a copy first, and then fills it.
        let was_blank = self.size > 0 && self.digest == digest(&[&vec![0; self.size.min(LENGTH) as usize]]);
        Some(match metadata.len().cmp(&self.size) {
            Ordering::Less => false,
            Ordering::Equal => was_blank && !is_intact,
            Ordering::Greater => was_blank || is_intact,
        })
    }

    /// Names the file as it was.
    pub fn mark(self) -> i64 {
        digest(&[&self.file.to_le_bytes(), &self.size.to_le_bytes(), &self.digest.to_le_bytes()])
    }

    pub fn to_value(self) -> Value {
        Value::array([self.file.into(), number(self.size), self.digest.into()])
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        let [file, size, digest] = value.as_array()? else { return None };
        Some(Self { file: file.as_integer()?, size: size.as_integer()?.try_into().ok()?, digest: digest.as_integer()? })
    }
}

fn digest_before(end: u64, mut source: impl Read + Seek) -> io::Result<i64> {
    let (length, mut bytes) = (end.min(LENGTH), Vec::new());
    source.seek(SeekFrom::Start(end - length))?;
    source.take(length).read_to_end(&mut bytes).map(|_| digest(&[&bytes]))
}
