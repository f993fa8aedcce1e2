//! Dates and times. The language has no type for them: they are strings, read and written as .NET does it.

mod exact;
mod fields;
mod format;
mod parse;
mod pattern;
pub(crate) mod span;
mod zones;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, Timestamp};
pub use zones::{zone, zone_names};

use crate::Error;
use crate::culture::Culture;
use crate::error::{Result, fail, quoted};

/// .NET counts time in ticks.
const NANOSECONDS_PER_TICK: i32 = 100;
const TICK_DIGITS: usize = 7;
const SHORTEST_ISO: &str = "yyyy-MM-ddTHH:mm:ss.FFFFFFFK";

/// Reads any timestamp that an expression could. One without a zone is in UTC.
pub fn parse_timestamp(text: &str) -> Result<Timestamp> {
    Offset::UTC.to_timestamp(Moment::parse(text, Culture::english(), None)?.clock).map_err(|_| out_of_range())
}

/// As Azure writes times: `2024-05-01T09:30:00.0000000Z`.
pub fn format_timestamp(timestamp: Timestamp) -> String {
    Moment::from(timestamp).round_trip()
}

/// What `formatDateTime()` gives. `now` completes a text that has only a time of day.
pub fn reformat(text: &str, format: &str, now: Timestamp) -> Result<String> {
    Moment::parse(text, Culture::english(), Some(now))?.format(format, Culture::english())
}

/// The same for a timestamp, in a locale. An empty one is en-US.
pub fn format_in(timestamp: Timestamp, format: &str, locale: &str) -> Result<String> {
    Moment::from(timestamp).format(format, if locale.is_empty() { Culture::english() } else { Culture::named(locale)? })
}

/// Reads a text in a .NET format, and spells it as ISO 8601 does. `now` completes one that has no year or no date.
pub fn parse_exact(text: &str, format: &str, now: Timestamp) -> Result<String> {
    Moment::parse_exact(text, format, Culture::english(), now)?.format(SHORTEST_ISO, Culture::english())
}

/// `unit` is Second, Minute, Hour, Day, Week, Month or Year, in any letter case.
pub fn add(timestamp: Timestamp, count: i64, unit: &str) -> Result<Timestamp> {
    Offset::UTC.to_timestamp(Moment::from(timestamp).add(count, unit)?.clock).map_err(|_| out_of_range())
}

/// A reading of a clock, and what its text said about its zone.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub clock: DateTime,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// No zone was given.
    Unspecified,
    /// It ended in `Z`.
    Utc,
    /// It had an offset, and has been moved to UTC.
    Offset,
}

impl From<Timestamp> for Moment {
    fn from(timestamp: Timestamp) -> Self {
        Self { clock: Offset::UTC.to_datetime(timestamp), kind: Kind::Utc }
    }
}

impl Moment {
    fn new<E>(clock: std::result::Result<DateTime, E>, kind: Kind) -> Result<Self> {
        clock.ok().filter(|clock| clock.year() >= 1).map(|clock| Self { clock, kind }).ok_or_else(out_of_range)
    }

    /// Adding months or years ends at the last day of a month that is too short.
    pub fn add(self, count: i64, unit: &str) -> Result<Self> {
        let span = Span::new();
        let span = match unit.to_ascii_lowercase().as_str() {
            "second" => span.try_seconds(count),
            "minute" => span.try_minutes(count),
            "hour" => span.try_hours(count),
            "day" => span.try_days(count),
            "week" => span.try_weeks(count),
            "month" => span.try_months(count),
            "year" => span.try_years(count),
            _ => fail!("{} is not a unit; use Second, Minute, Hour, Day, Week, Month or Year", quoted(unit)),
        };
        Self::new(span.and_then(|span| self.clock.checked_add(span)), self.kind)
    }

    /// Since the start of the year 1.
    pub fn ticks(self) -> i64 {
        let elapsed: SignedDuration = self.clock.duration_since(jiff::civil::datetime(1, 1, 1, 0, 0, 0, 0));
        (elapsed.as_nanos() / i128::from(NANOSECONDS_PER_TICK)) as i64
    }
}

fn out_of_range() -> Error {
    Error::new("the date is outside the years 1 to 9999")
}
