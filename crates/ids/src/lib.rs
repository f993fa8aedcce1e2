//! The ids of runs, versions, gates and all else that is stored, and the names of runs.
//!
//! They are a crate of their own so that the sequencer can name a run or a gate without importing the store.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkflowId(pub i64);

/// Names a version or a tested draft across all workflows. Users see the version's number instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VersionId(pub i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GateId(pub i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct QueueId(pub i64);

/// A message's sequence number, which is unique across queues.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct MessageId(pub i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UserId(pub i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TokenId(pub i64);

/// One incarnation of a worker: a restart gets a new id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorkerId(pub i64);

/// A fencing token. It rises each time a run changes hands, so that a former owner's writes are refused.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fence(pub i64);

/// The hash by which a large value is stored.
pub type BlobHash = [u8; 32];

/// A run's id: microseconds since the epoch, then bits of the worker's id. Ids need no coordination, and sort by time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId(pub i64);

const WORKER_BITS: u32 = 10;
const NAME_LENGTH: usize = 13;
/// Crockford's base 32, which leaves out the letters that look like digits.
const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

impl RunId {
    /// No run that started at or after `time` has a smaller id.
    pub fn earliest_at(time: Timestamp) -> Self {
        Self(time.as_microsecond().saturating_mul(1 << WORKER_BITS))
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_microsecond(self.0 >> WORKER_BITS).unwrap_or_default()
    }

    /// The run's name. The worker's bits come first, so that the end of a name tells runs apart.
    pub fn name(self) -> [u8; NAME_LENGTH] {
        let bits = self.0.cast_unsigned().rotate_right(WORKER_BITS);
        std::array::from_fn(|place| DIGITS[(bits >> (5 * (NAME_LENGTH - 1 - place))) as usize & 31])
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(str::from_utf8(&self.name()).map_err(|_| fmt::Error)?)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not the name of a run")]
pub struct NotARunName;

impl FromStr for RunId {
    type Err = NotARunName;

    fn from_str(name: &str) -> Result<Self, NotARunName> {
        match bits_of(name) {
            Some(bits) if name.len() == NAME_LENGTH => Ok(Self(bits.rotate_left(WORKER_BITS).cast_signed())),
            _ => Err(NotARunName),
        }
    }
}

fn bits_of(name: &str) -> Option<u64> {
    name.bytes().try_fold(0_u64, |bits, letter| {
        let digit = DIGITS.iter().position(|digit| *digit == letter.to_ascii_uppercase())?;
        Some(bits.checked_mul(32)? | digit as u64)
    })
}

/// A run's name or its end, which pages show as `…7TQ2ZK`. Several runs may share an end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShortName {
    letters: String,
    bits: u64,
}

impl ShortName {
    /// How many letters pages show.
    const SHORTEST: usize = 6;
    /// The last letters are the low bits of the start time, so they come round again after so many ids: 18 minutes.
    pub const PERIOD: i64 = 1 << (5 * Self::SHORTEST as u32 + WORKER_BITS);
    /// How many ids start in the same microsecond.
    pub const WIDTH: i64 = 1 << WORKER_BITS;

    /// Where in each period the ids with these last letters begin.
    pub fn offset(&self) -> i64 {
        (self.bits << WORKER_BITS).cast_signed() & (Self::PERIOD - 1)
    }

    /// The run, if this is a whole name.
    pub fn whole(&self) -> Option<RunId> {
        self.letters.parse().ok()
    }

    pub fn fits(&self, run: RunId) -> bool {
        run.name().ends_with(self.letters.as_bytes())
    }
}

impl FromStr for ShortName {
    type Err = NotARunName;

    fn from_str(text: &str) -> Result<Self, NotARunName> {
        let letters = text.trim().trim_start_matches(['…', '.']).to_ascii_uppercase();
        let bits = bits_of(&letters).filter(|_| (Self::SHORTEST..=NAME_LENGTH).contains(&letters.len()));
        Ok(Self { bits: bits.ok_or(NotARunName)?, letters })
    }
}

/// Gives a worker's runs ids that only ever rise, even when the clock stands still or steps back.
#[derive(Debug)]
pub struct RunIds {
    worker_bits: i64,
    last_microsecond: AtomicI64,
}

impl RunIds {
    pub fn new(worker: WorkerId) -> Self {
        Self { worker_bits: worker.0 % (1 << WORKER_BITS), last_microsecond: AtomicI64::new(0) }
    }

    pub fn next(&self, now: Timestamp) -> RunId {
        self.last_microsecond.fetch_max(now.as_microsecond() - 1, Ordering::Relaxed);
        let microsecond = self.last_microsecond.fetch_add(1, Ordering::Relaxed) + 1;
        RunId(microsecond << WORKER_BITS | self.worker_bits)
    }
}
