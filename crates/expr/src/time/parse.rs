//! Reads a date in no particular format, as .NET's `DateTime.Parse` does.

use jiff::Timestamp;

use super::Moment;
use super::fields::{Cursor, Fields, Zone, fraction_ticks, full_year};
use super::pattern::{self, Piece};
use crate::Error;
use crate::culture::Culture;
use crate::error::{Result, quoted};

impl Moment {
    /// `now` supplies the year, or the whole date, when the text leaves that out.
    pub fn parse(text: &str, culture: &Culture, now: Option<Timestamp>) -> Result<Self> {
        let parser = Parser { cursor: Cursor(text), culture, fields: Fields::default(), numbers: Vec::new() };
        parser.parse().and_then(|fields| fields.into_moment(now)).ok_or_else(|| {
            Error::new(format!("{} is not a timestamp; write one such as '2024-05-31T09:30:00Z'", quoted(text)))
        })
    }
}

#[derive(Clone, Copy)]
enum Word {
    Month(i8),
    Weekday(i8),
    DayHalf {
        is_afternoon: bool,
    },
    Utc,
    /// Such as the `de` of `9 de julio`.
    Filler,
}

/// A number that belongs to the date. Which part it is shows only when all have been read.
#[derive(Clone, Copy)]
struct DateNumber {
    value: i32,
    /// It has three digits or more.
    is_year: bool,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    culture: &'a Culture,
    fields: Fields,
    numbers: Vec<DateNumber>,
}

impl Parser<'_> {
    fn parse(mut self) -> Option<Fields> {
        while let Some(next) = self.cursor.0.chars().next() {
            match next {
                '0'..='9' => self.number()?,
                '+' | '-' if self.is_at_offset() => set_once(&mut self.fields.zone, self.cursor.offset()?)?,
                // Shortcuts for ISO 8601, which is what nearly every timestamp is.
                'T' | 't' if self.cursor.0[1..].starts_with(|next: char| next.is_ascii_digit()) => {
                    _ = self.cursor.take("T")
                }
                'Z' if self.cursor.0.len() == 1 => self.fields.zone = self.cursor.take("Z").then_some(Zone::Utc),
                ',' | '.' | '/' | '-' | '\u{200e}' | '\u{200f}' => self.cursor.0 = &self.cursor.0[next.len_utf8()..],
                _ if next.is_whitespace() => self.cursor.0 = self.cursor.0.trim_start(),
                _ => self.word()?,
            }
        }
        self.place_numbers()?;
        Some(self.fields)
    }

    /// A dash is a sign unless it stands between the parts of a date.
    fn is_at_offset(&self) -> bool {
        let follows_time = self.fields.hour.is_some() && (self.date_parts() == 0 || self.cursor.0.contains(':'));
        follows_time || self.date_parts() == 3
    }

    fn date_parts(&self) -> usize {
        self.numbers.len() + usize::from(self.fields.month.is_some())
    }

    fn number(&mut self) -> Option<()> {
        let digits = self.cursor.digits(usize::MAX);
        let value = digits.parse().ok()?;
        let separator = self.culture.time_separator.as_str();
        if self.cursor.take(":") {
            return self.time(value, ":");
        }
        if (self.date_parts() == 3 || separator != self.culture.date_separator) && self.cursor.take(separator) {
            return self.time(value, separator);
        }
        // Chinese, Japanese and Korean mark each number, and Korean's mark for a day is also its name for Sunday.
        self.cursor.0 = self.cursor.0.trim_start_matches(['年', '月', '日', '년', '월', '일']);
        let mut ahead = Cursor(self.cursor.0.trim_start());
        if self.fields.hour.is_none()
            && ahead.0.starts_with(|next: char| next.is_alphabetic() && next != 'T')
            && matches!(self.take_word(&mut ahead), Some(Word::DayHalf { .. }))
        {
            self.fields.hour = Some(value);
        } else {
            self.numbers.push(DateNumber { value, is_year: digits.len() >= 3 });
        }
        (self.numbers.len() <= 3).then_some(())
    }

    fn time(&mut self, hour: i32, separator: &str) -> Option<()> {
        set_once(&mut self.fields.hour, hour)?;
        self.fields.minute = self.cursor.number(1, 2)?;
        if self.cursor.take(separator) {
            self.fields.second = self.cursor.number(1, 2)?;
            let mut ahead = self.cursor;
            if (ahead.take(".") || ahead.take(",")) && ahead.0.starts_with(|next: char| next.is_ascii_digit()) {
                self.fields.ticks = fraction_ticks(ahead.digits(usize::MAX));
                self.cursor = ahead;
            }
        }
        Some(())
    }

    fn word(&mut self) -> Option<()> {
        let mut ahead = self.cursor;
        let word = self.take_word(&mut ahead)?;
        self.cursor = ahead;
        match word {
            Word::Month(month) => set_once(&mut self.fields.month, month.into()),
            Word::Weekday(day) => set_once(&mut self.fields.weekday, day),
            Word::DayHalf { is_afternoon } => set_once(&mut self.fields.is_afternoon, is_afternoon),
            Word::Utc => set_once(&mut self.fields.zone, Zone::Utc),
            Word::Filler => Some(()),
        }
    }

    /// English names are understood in every locale.
    fn take_word(&self, cursor: &mut Cursor) -> Option<Word> {
        let fillers = fillers(self.culture);
        let names = [self.culture, Culture::invariant()].into_iter().flat_map(|culture| {
            let months = culture.month_names().map(|(name, month)| (name, Word::Month(month)));
            let days = culture.day_names().map(|(name, day)| (name, Word::Weekday(day)));
            let halves = culture.day_halves.iter().zip([false, true]);
            months.chain(days).chain(halves.map(|(name, is_afternoon)| (name.as_str(), Word::DayHalf { is_afternoon })))
        });
        let names = names.flat_map(|(name, word)| [(name, word), (name.trim_end_matches('.'), word)]);
        let fillers = fillers.split_whitespace().map(|filler| (filler, Word::Filler));
        cursor.take_name(fillers.chain(names).chain([("GMT", Word::Utc), ("Z", Word::Utc)]))
    }

    fn place_numbers(&mut self) -> Option<()> {
        let years = self.numbers.iter().filter(|number| number.is_year).count();
        let year_leads = self.numbers.first().is_some_and(|first| first.is_year);
        let mut order = if year_leads { vec!['y', 'M', 'd'] } else { field_order(&self.culture.short_date) };
        let has_month_name = self.fields.month.is_some();
        match (self.date_parts(), years) {
            (0, _) => return self.fields.hour.map(drop),
            (2, 0) | (3, 1) => order.retain(|&field| field != 'y'),
            (2, 1) => order = vec!['M'],
            (3, 0) => {}
            _ => return None,
        }
        let mut order = order.into_iter().filter(|&field| !(field == 'M' && has_month_name));
        for &DateNumber { value, is_year } in &self.numbers {
            match if is_year { 'y' } else { order.next()? } {
                'y' => self.fields.year = Some(if is_year { value } else { full_year(value) }),
                'M' => self.fields.month = Some(value),
                _ => self.fields.day = Some(value),
            }
        }
        Some(())
    }
}

fn set_once<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.replace(value).is_none().then_some(())
}

/// `y`, `M` and `d` in the order in which a pattern has them.
fn field_order(pattern: &str) -> Vec<char> {
    let mut order = vec!['y', 'M', 'd'];
    order.sort_by_key(|&letter| pattern.find(letter));
    order
}

/// The words that a locale puts between the parts of a date, with spaces between them.
fn fillers(culture: &Culture) -> String {
    let letter = |piece| match piece {
        Piece::Run('y' | 'M' | 'd' | 'g', _) => ' ',
        Piece::Run(character, _) | Piece::Literal(character) if character.is_alphabetic() => character,
        _ => ' ',
    };
    pattern::pieces(&culture.long_date).unwrap_or_default().into_iter().map(letter).collect()
}
