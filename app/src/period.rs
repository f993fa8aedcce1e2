//! Spans of time that end now, as the `last` parameter of a page names them.

use jiff::{SignedDuration, Timestamp};

pub const PARAMETER: &str = "last";

/// Each period's value in the address, its label, and its length in hours.
const PERIODS: [(&str, &str, i64); 5] = [
    ("1h", "Last hour", 1),
    ("6h", "Last 6 hours", 6),
    ("24h", "Last 24 hours", 24),
    ("7d", "Last 7 days", 7 * 24),
    ("30d", "Last 30 days", 30 * 24),
];

pub fn choices() -> impl Iterator<Item = (&'static str, &'static str)> {
    PERIODS.into_iter().map(|(value, label, _)| (value, label))
}

pub fn hours(period: &str) -> Option<i64> {
    PERIODS.into_iter().find(|(value, ..)| *value == period).map(|(.., hours)| hours)
}

pub fn start(period: &str, now: Timestamp) -> Option<Timestamp> {
    now.checked_sub(SignedDuration::from_hours(hours(period)?)).ok()
}
