//! What the two date parsers share: a cursor over the text, and the fields that they find in it.

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, Timestamp};

use super::{Kind, Moment, NANOSECONDS_PER_TICK, TICK_DIGITS};
use crate::value::uppercase;

/// The last year that two digits can stand for.
const LAST_SHORT_YEAR: i32 = 2049;
const MAX_OFFSET_MINUTES: i32 = 14 * 60;

#[derive(Debug, Default)]
pub(super) struct Fields {
    pub year: Option<i32>,
    pub month: Option<i32>,
    pub day: Option<i32>,
    /// From Sunday as 0. It has to agree with the date.
    pub weekday: Option<i8>,
    pub hour: Option<i32>,
    pub minute: i32,
    pub second: i32,
    pub ticks: i32,
    pub is_afternoon: Option<bool>,
    pub zone: Option<Zone>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Zone {
    Utc,
    /// Minutes east of UTC.
    Offset(i32),
}

impl Fields {
    /// A missing year is the present one, and a missing date is today.
    pub fn into_moment(self, now: Option<Timestamp>) -> Option<Moment> {
        let today = now.map(|now| Moment::from(now).clock.date());
        let small = |number: i32| i8::try_from(number).ok();
        let date = match (self.year, self.month, self.day) {
            (None, None, None) => today?,
            (year, month, day) => {
                let year = year.map_or(today.map(Date::year), |year| i16::try_from(year).ok())?;
                Date::new(year, small(month.unwrap_or(1))?, small(day.unwrap_or(1))?).ok()?
            }
        };
        if self.weekday.is_some_and(|weekday| weekday != date.weekday().to_sunday_zero_offset()) {
            return None;
        }
        let hour = match (self.hour.unwrap_or(0), self.is_afternoon) {
            (13.., Some(false)) => return None,
            (hour @ ..=12, Some(is_afternoon)) => hour % 12 + if is_afternoon { 12 } else { 0 },
            (hour, _) => hour,
        };
        let time = Time::new(small(hour)?, small(self.minute)?, small(self.second)?, 0).ok()?;
        let (kind, minutes_east) = match self.zone {
            None => (Kind::Unspecified, 0),
            Some(Zone::Utc) => (Kind::Utc, 0),
            Some(Zone::Offset(minutes)) => (Kind::Offset, minutes),
        };
        let rest = SignedDuration::new(i64::from(minutes_east) * -60, self.ticks * NANOSECONDS_PER_TICK);
        Moment::new(date.to_datetime(time).checked_add(rest), kind).ok()
    }
}

pub(super) fn full_year(two_digits: i32) -> i32 {
    LAST_SHORT_YEAR - (LAST_SHORT_YEAR - two_digits) % 100
}

/// The text that is still to be read. A method that finds nothing reads nothing.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Ignores letter case.
    pub fn take(&mut self, expected: &str) -> bool {
        let plain = |character: char| if character.is_whitespace() { ' ' } else { uppercase(character) };
        let mut rest = self.0.chars();
        let matches = expected.chars().all(|wanted| rest.next().map(plain) == Some(plain(wanted)));
        if matches {
            self.0 = rest.as_str();
        }
        matches
    }

    /// Reads the longest of the names that is here, and gives what it stands for.
    pub fn take_name<'n, T>(&mut self, names: impl Iterator<Item = (&'n str, T)>) -> Option<T> {
        let here = names.filter(|(name, _)| !name.is_empty() && { *self }.take(name));
        let (name, meaning) = here.min_by_key(|(name, _)| std::cmp::Reverse(name.len()))?;
        self.take(name);
        Some(meaning)
    }

    pub fn digits(&mut self, at_most: usize) -> &'a str {
        let (digits, rest) = self.0.split_at(self.0.bytes().take(at_most).take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
    }

    pub fn number(&mut self, at_least: usize, at_most: usize) -> Option<i32> {
        let digits = self.digits(at_most);
        digits.parse().ok().filter(|_| digits.len() >= at_least)
    }

    /// `+2`, `-05:30` or `+0530`.
    pub fn offset(&mut self) -> Option<Zone> {
        let sign = self.take_name([("+", 1), ("-", -1)].into_iter())?;
        let digits = self.digits(4);
        let number: i32 = digits.parse().ok()?;
        let (hours, minutes) = match digits.len() {
            3.. => (number / 100, number % 100),
            _ if self.take(":") => (number, self.number(1, 2)?),
            _ => (number, 0),
        };
        let total = hours * 60 + minutes;
        (minutes < 60 && total <= MAX_OFFSET_MINUTES).then_some(Zone::Offset(sign * total))
    }
}

/// The digits after a second's point, rounded to ticks.
pub(super) fn fraction_ticks(digits: &str) -> i32 {
    let padded = digits.bytes().chain(std::iter::repeat(b'0')).take(TICK_DIGITS + 1);
    (padded.fold(0, |number, digit| number * 10 + i32::from(digit - b'0')) + 5) / 10
}
