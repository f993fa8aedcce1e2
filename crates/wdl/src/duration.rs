//! The two ways that durations are written: ISO 8601 in definitions, .NET's `TimeSpan` in `host.json`.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::fmt::temporal::SpanParser;

const DAY: u64 = 24 * 60 * 60;
/// Just past .NET's `TimeSpan.MaxValue`.
const TOO_MANY_DAYS: u64 = 10_675_200;

/// For Millrace's own settings: `90s`, `PT1M30S` or `00:01:30`.
pub fn in_any_form(text: &str) -> Option<Duration> {
    iso8601(text).or_else(|| time_span(text)).or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok())
}

/// Reads `PT1M30S` or `P2D`. As in .NET, a year is 365 days and a month is 30.
pub fn iso8601(text: &str) -> Option<Duration> {
    let span = SpanParser::new().parse_span(text.trim()).ok().filter(|span| !span.is_negative())?;
    let [years, months, weeks, days] =
        [span.get_years().into(), span.get_months(), span.get_weeks(), span.get_days()].map(i64::from);
    let days = years * 365 + months * 30 + weeks * 7 + days;
    let seconds = ((days * 24 + i64::from(span.get_hours())) * 60 + span.get_minutes()) * 60 + span.get_seconds();
    let nanoseconds = (span.get_milliseconds() * 1000 + span.get_microseconds()) * 1000 + span.get_nanoseconds();
    Some(Duration::from_secs(seconds.unsigned_abs()) + Duration::from_nanos(nanoseconds.unsigned_abs()))
}

/// Writes whole seconds as [`iso8601`] reads them.
pub fn to_iso8601(duration: Duration) -> String {
    let part = |count: u64, unit: char| if count == 0 { String::new() } else { format!("{count}{unit}") };
    let seconds = duration.as_secs();
    let time = [part(seconds % DAY / 3600, 'H'), part(seconds % 3600 / 60, 'M'), part(seconds % 60, 'S')].concat();
    match (part(seconds / DAY, 'D'), time.is_empty()) {
        (days, true) if days.is_empty() => "PT0S".to_owned(),
        (days, true) => format!("P{days}"),
        (days, false) => format!("P{days}T{time}"),
    }
}

/// Reads `[d.]hh:mm:ss[.fraction]`, where a colon may follow the days too.
pub fn time_span(text: &str) -> Option<Duration> {
    let [seconds, minutes, first] = text.trim().rsplitn(3, ':').collect::<Vec<_>>()[..] else { return None };
    let (days, hours) = first.split_once(['.', ':']).unwrap_or(("0", first));
    let below = |digits: &str, limit: u64| digits.parse::<u64>().ok().filter(|number| *number < limit);
    let whole = below(days, TOO_MANY_DAYS)? * DAY + below(hours, 24)? * 3600 + below(minutes, 60)? * 60;
    let seconds = seconds.parse().ok().filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some(Duration::from_secs(whole) + Duration::from_secs_f64(seconds))
}

/// Reads a whole number of .NET's ticks, which are 100 ns each.
pub fn ticks(text: &str) -> Option<Duration> {
    const PER_SECOND: u64 = 10_000_000;
    let ticks: u64 = text.trim().parse().ok()?;
    Some(Duration::from_secs(ticks / PER_SECOND) + Duration::from_nanos(ticks % PER_SECOND * 100))
}
