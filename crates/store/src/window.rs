use std::time::Duration;

use jiff::Timestamp;

const MINUTE: i64 = 60_000_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The lengths of the periods that runs are counted by, so that a chart reads a few hundred periods at any scale.
pub(crate) const GRAINS: [i64; 3] = [MINUTE, 30 * MINUTE, 12 * HOUR];
const WIDTHS: [i64; 6] = [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 12 * HOUR, DAY];
const BUCKETS: i64 = 120;

/// A span of start times, cut into equal buckets. Its fields are in microseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) width: i64,
}

impl Window {
    /// The least span of whole buckets that holds `since..until`, leaving out the future. It has at least one bucket.
    pub fn covering(since: Timestamp, until: Option<Timestamp>) -> Self {
        let now = Timestamp::now().as_microsecond() + 1;
        let until = until.map_or(now, |until| until.as_microsecond().clamp(1, now));
        let since = since.as_microsecond().clamp(0, until - 1);
        let least = (until - since) / BUCKETS;
        let width = WIDTHS.into_iter().find(|width| *width >= least).unwrap_or((least / DAY + 1) * DAY);
        Self { start: since / width * width, end: (until + width - 1) / width * width, width }
    }

    pub fn buckets(self) -> usize {
        ((self.end - self.start) / self.width) as usize
    }

    pub fn bucket_length(self) -> Duration {
        Duration::from_micros(self.width.unsigned_abs())
    }

    pub fn bucket_start(self, bucket: usize) -> Timestamp {
        Timestamp::from_microsecond(self.start + self.width * bucket as i64).unwrap_or(Timestamp::MAX)
    }

    pub fn since(self) -> Timestamp {
        self.bucket_start(0)
    }

    pub fn until(self) -> Timestamp {
        self.bucket_start(self.buckets())
    }

    /// The longest period that buckets are made of.
    pub(crate) fn grain(self) -> i64 {
        GRAINS.into_iter().rfind(|grain| self.width % grain == 0).unwrap_or(MINUTE)
    }
}
