use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{DateTime, Weekday};
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::Offset;
use serde_json::Value;

use crate::lenient::{choice, member, whole_number};

/// A trigger's `recurrence`. The scheduler works out the times.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recurrence {
    pub frequency: Frequency,
    /// At least 1.
    pub interval: u32,
    pub start_time: Option<StartTime>,
    /// A Windows zone name, not yet looked up.
    pub time_zone: Option<String>,
    pub schedule: Schedule,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frequency {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartTime {
    /// Written with a `Z`.
    Utc(Timestamp),
    /// On the clock of the recurrence's zone, or of UTC if it names none.
    Local(DateTime),
}

/// Each list is sorted and without repeats, and empty when it is not given or doesn't apply to the frequency.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schedule {
    /// For Day, Week and Month.
    pub hours: Vec<i8>,
    /// For Day, Week and Month.
    pub minutes: Vec<i8>,
    /// For Week, from Sunday.
    pub week_days: Vec<Weekday>,
    /// For Month: 1 to 31, or from -1, which is the last day.
    pub month_days: Vec<i8>,
}

const FREQUENCIES: [(&str, (Frequency, u32)); 6] = [
    ("Second", (Frequency::Second, 9_999_999)),
    ("Minute", (Frequency::Minute, 72_000)),
    ("Hour", (Frequency::Hour, 12_000)),
    ("Day", (Frequency::Day, 500)),
    ("Week", (Frequency::Week, 71)),
    ("Month", (Frequency::Month, 16)),
];

const WEEK_DAYS: [(&str, Weekday); 7] = [
    ("Sunday", Weekday::Sunday),
    ("Monday", Weekday::Monday),
    ("Tuesday", Weekday::Tuesday),
    ("Wednesday", Weekday::Wednesday),
    ("Thursday", Weekday::Thursday),
    ("Friday", Weekday::Friday),
    ("Saturday", Weekday::Saturday),
];

impl Recurrence {
    /// Reads a recurrence whose expressions have been evaluated.
    pub fn from_value(recurrence: &Value) -> Result<Self, String> {
        let given = |key| member(recurrence, key).filter(|value| value.as_str() != Some(""));
        let (frequency, longest) = given("frequency")
            .and_then(|frequency| choice(frequency, &FREQUENCIES))
            .ok_or("A recurrence needs a 'frequency' of Second, Minute, Hour, Day, Week or Month.")?;
        let interval = given("interval")
            .and_then(|interval| within(interval, 1..=longest))
            .ok_or_else(|| format!("A recurrence by the {frequency:?} needs an 'interval' from 1 to {longest}."))?;
        let zone = |zone: &Value| zone.as_str().map(str::to_owned).ok_or("A recurrence's 'timeZone' must be text.");
        Ok(Self {
            frequency,
            interval,
            start_time: given("startTime").map(StartTime::from_value).transpose()?,
            time_zone: given("timeZone").map(zone).transpose()?,
            schedule: Schedule::from_value(given("schedule").unwrap_or(&Value::Null), frequency)?,
        })
    }
}

impl Frequency {
    /// Reads a recurrence's `frequency`.
    pub fn of(value: &Value) -> Option<Self> {
        choice(value, &FREQUENCIES).map(|(frequency, _)| frequency)
    }

    /// Whether this key of a `schedule` applies.
    pub fn takes(self, key: &str) -> bool {
        match key {
            "weekDays" => self == Self::Week,
            "monthDays" => self == Self::Month,
            _ => matches!(self, Self::Day | Self::Week | Self::Month),
        }
    }
}

impl StartTime {
    fn from_value(value: &Value) -> Result<Self, String> {
        let read = || {
            let pieces = Pieces::parse(value.as_str()?).ok()?;
            let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
            match pieces.offset() {
                None => Some(Self::Local(clock)),
                Some(PiecesOffset::Zulu) => Offset::UTC.to_timestamp(clock).ok().map(Self::Utc),
                Some(_) => None,
            }
        };
        read().ok_or_else(|| {
            format!(
                "'startTime' must be like 2025-03-01T08:00:00, with a Z or a 'timeZone' but no offset, not {value}."
            )
        })
    }
}

impl Schedule {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn from_value(schedule: &Value, frequency: Frequency) -> Result<Self, String> {
        let numbers = |key, allowed, read: fn(&Value) -> Option<i8>| list(schedule, key, allowed, read, |n| *n);
        let order = |day: &Weekday| day.to_sunday_zero_offset();
        let month_day = |day: &Value| within(day, -31..=31).filter(|day| *day != 0);
        let read = Self {
            hours: numbers("hours", "0 to 23", |hour| within(hour, 0..=23))?,
            minutes: numbers("minutes", "0 to 59", |minute| within(minute, 0..=59))?,
            week_days: list(schedule, "weekDays", "Monday to Sunday", |day| choice(day, &WEEK_DAYS), order)?,
            month_days: numbers("monthDays", "1 to 31 and -1 to -31", month_day)?,
        };
        // To pass over one of these would be to fire at times that nobody asked for.
        let (key, frequencies) = match frequency {
            _ if !frequency.takes("weekDays") && !read.week_days.is_empty() => ("weekDays", "Week"),
            _ if !frequency.takes("monthDays") && !read.month_days.is_empty() => ("monthDays", "Month"),
            _ if frequency.takes("hours") || read.is_empty() => return Ok(read),
            _ => (if read.hours.is_empty() { "minutes" } else { "hours" }, "Day, Week or Month"),
        };
        Err(format!("A schedule's '{key}' need a 'frequency' of {frequencies}, not {frequency:?}."))
    }
}

/// A lone value counts as a list of one.
fn list<T: PartialEq>(
    schedule: &Value,
    key: &str,
    allowed: &str,
    read: fn(&Value) -> Option<T>,
    order: fn(&T) -> i8,
) -> Result<Vec<T>, String> {
    let Some(given) = member(schedule, key) else { return Ok(Vec::new()) };
    let values = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    let read = |value| read(value).ok_or_else(|| format!("A schedule's '{key}' are {allowed}, not {value}."));
    let mut items = values.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    items.sort_by_key(order);
    items.dedup();
    Ok(items)
}

fn within<T: TryFrom<i64> + PartialOrd>(value: &Value, range: RangeInclusive<T>) -> Option<T> {
    T::try_from(whole_number(value)?).ok().filter(|number| range.contains(number))
}
