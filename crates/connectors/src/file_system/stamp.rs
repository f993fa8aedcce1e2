//! Tells a file from an earlier one of the same name.

use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::Metadata;
use expr::Value;
use ring::digest::{Context, SHA256};

/// Neither part changes when the file is renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// Lasts through changes to the content, where the file system [`tells_files_apart`].
    pub identity: i64,
    pub version: i64,
}

impl Stamp {
    /// The device is left out, as its number differs between workers and after a reboot.
    pub fn of(metadata: &Metadata) -> Self {
        let nanoseconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let identity = digest(&[&inode(metadata).to_le_bytes(), &nanoseconds(created(metadata)).to_le_bytes()]);
        let (size, modified) = (metadata.len(), nanoseconds(modified(metadata)));
        let version = digest(&[&identity.to_le_bytes(), &size.to_le_bytes(), &modified.to_le_bytes()]);
        Self { identity: if tells_files_apart(metadata) { identity } else { version }, version }
    }

    pub fn to_value(self) -> Value {
        Value::array([self.identity.into(), self.version.into()])
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        let [identity, version] = value.as_array()? else { return None };
        Some(Self { identity: identity.as_integer()?, version: version.as_integer()? })
    }
}

/// An inode's number is used again at once, so it takes the time of birth too, which not every file system has.
pub fn tells_files_apart(metadata: &Metadata) -> bool {
    cfg!(unix) && metadata.created().is_ok_and(|time| time.into_std() > UNIX_EPOCH)
}

pub fn modified(metadata: &Metadata) -> SystemTime {
    metadata.modified().map_or(UNIX_EPOCH, |time| time.into_std())
}

pub fn created(metadata: &Metadata) -> SystemTime {
    metadata.created().map_or_else(|_| modified(metadata), |time| time.into_std())
}

/// Moves at every write, and no program can set it back. A new name or new permissions move it too.
#[cfg(unix)]
pub fn changed(metadata: &Metadata) -> i64 {
    use cap_std::fs::MetadataExt;
    metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec())
}

#[cfg(not(unix))]
pub fn changed(_: &Metadata) -> i64 {
    0
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    cap_std::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}

/// Digests are stored, so this must never change.
pub fn digest(parts: &[&[u8]]) -> i64 {
    let mut hash = Context::new(&SHA256);
    for part in parts {
        hash.update(&(part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    let hash = hash.finish();
    i64::from_le_bytes(std::array::from_fn(|byte| hash.as_ref()[byte]))
}
