//! Numbers, durations and names as people read them.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// `1,204`
pub fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// `1 run`, `1,204 runs`
pub fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// `38 ms`, `4.3 s`, `2 min 5 s`
pub fn milliseconds(total: u64) -> String {
    let seconds = total / 1000;
    match seconds {
        0 if total == 0 => "<1 ms".to_owned(),
        0 => format!("{total} ms"),
        1..60 => format!("{seconds}.{} s", total % 1000 / 100),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{} d {} h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

pub fn elapsed(start: Timestamp, end: Timestamp) -> String {
    milliseconds(end.duration_since(start).as_millis().try_into().unwrap_or(0))
}

/// `3 min ago`. Nothing for what is a day old, which a date tells better.
pub fn age(age: SignedDuration) -> Option<String> {
    match age.as_mins() {
        ..1 => Some("just now".to_owned()),
        minutes @ 1..60 => Some(format!("{minutes} min ago")),
        minutes @ 60..1440 => Some(format!("{} h ago", minutes / 60)),
        _ => None,
    }
}

/// `25 Dec`, with the year unless it is that of `today`.
pub fn day(time: DateTime, today: Option<DateTime>) -> String {
    let day = format!("{} {}", time.day(), MONTHS[time.month() as usize - 1]);
    if today.is_some_and(|today| today.year() == time.year()) { day } else { format!("{day} {}", time.year()) }
}

/// `14:02`
pub fn minute(time: DateTime) -> String {
    format!("{:02}:{:02}", time.hour(), time.minute())
}

/// `14:02:11`, with the day unless it is `today`.
pub fn moment(time: DateTime, today: Option<DateTime>) -> String {
    let clock = format!("{}:{:02}", minute(time), time.second());
    if today.is_some_and(|today| today.date() == time.date()) { clock } else { format!("{} {clock}", day(time, today)) }
}

/// `512 B`, `1.5 MB`
pub fn bytes(size: u64) -> String {
    match size {
        0..1000 => format!("{size} B"),
        1000..1_000_000 => format!("{} kB", size / 1000),
        1_000_000..1_000_000_000 => format!("{}.{} MB", size / 1_000_000, size % 1_000_000 / 100_000),
        _ => format!("{}.{} GB", size / 1_000_000_000, size % 1_000_000_000 / 100_000_000),
    }
}

/// The end of a run's name, which is where two runs differ.
pub fn short_id(name: &str) -> String {
    const KEPT: usize = 6;
    match name.char_indices().nth_back(KEPT - 1) {
        Some((start, _)) if start > 0 => format!("…{}", &name[start..]),
        _ => name.to_owned(),
    }
}

/// `v6`, or `draft` for a test.
pub fn version(name: &str) -> String {
    if name.starts_with(|first: char| first.is_ascii_digit()) { format!("v{name}") } else { name.to_owned() }
}

/// A share from 0 to 1 as `2.5%`. What is above nothing never reads as nothing.
pub fn rate(share: Option<f64>) -> String {
    match share.map(|share| ((share * 1000.0).round() as u32).max(u32::from(share > 0.0))) {
        None => "–".to_owned(),
        Some(thousandths) if thousandths % 10 == 0 => format!("{}%", thousandths / 10),
        Some(thousandths) => format!("{}.{}%", thousandths / 10, thousandths % 10),
    }
}

/// An error's code and message, without saying the code twice.
pub fn error(code: &str, message: &str) -> String {
    if message.contains(code) { message.to_owned() } else { format!("{code}: {message}") }
}

/// Such as `12% of 2.1 GB`.
pub fn share(used_bytes: u64, of_bytes: u64) -> String {
    format!("{}% of {}", 100 * used_bytes / of_bytes.max(1), bytes(of_bytes))
}
