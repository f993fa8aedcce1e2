//! Tells a file from an earlier one of the same name.

use std::time::{SystemTime, UNIX_EPOCH};

use expr::Value;
use ring::digest::{Context, SHA256};

use super::store::Stat;

/// Neither part changes when the file is renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// Lasts through changes to the content, where the store [`Stat::tells_files_apart`].
    pub identity: i64,
    pub version: i64,
}

impl Stamp {
    /// The device is left out, as its number differs between workers and after a reboot.
    pub fn of(stat: &Stat) -> Self {
        let nanoseconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let identity = digest(&[&stat.number.to_le_bytes(), &nanoseconds(stat.created).to_le_bytes()]);
        let (size, modified) = (stat.size, nanoseconds(stat.modified));
        let version = digest(&[&identity.to_le_bytes(), &size.to_le_bytes(), &modified.to_le_bytes()]);
        Self { identity: if stat.tells_files_apart { identity } else { version }, version }
    }

    pub fn to_value(self) -> Value {
        Value::array([self.identity.into(), self.version.into()])
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        let [identity, version] = value.as_array()? else { return None };
        Some(Self { identity: identity.as_integer()?, version: version.as_integer()? })
    }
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
