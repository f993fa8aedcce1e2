//! Reading the clock, and adding to a time.

use std::time::Duration;

use jiff::Timestamp;

/// The time, as precisely as the journal keeps it.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// The end of a wait, or the last time that there is.
pub fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
