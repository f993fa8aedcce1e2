//! Writes a moment in a .NET date format.

use super::pattern::{self, Piece, fraction_text, push_padded};
use super::{Kind, Moment, NANOSECONDS_PER_TICK};
use crate::culture::Culture;
use crate::error::Result;

impl Moment {
    /// The `o` format, which is the default everywhere.
    pub fn round_trip(self) -> String {
        format!("{:.7}{}", self.clock, self.zone_text())
    }

    pub fn format(self, format: &str, culture: &Culture) -> Result<String> {
        let (format, culture) = pattern::expand(format, culture)?;
        let pieces = pattern::pieces(&format)?;
        let has_day = pieces.iter().any(|piece| matches!(piece, Piece::Run('d', 1 | 2)));
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Literal(character) => text.push(character),
                Piece::Run(letter, count) => match self.name(letter, count, has_day, culture) {
                    Some(name) => text.push_str(name),
                    None => self.write_run(&mut text, letter, count, culture),
                },
            }
        }
        Ok(text)
    }

    fn name(self, letter: char, count: usize, has_day: bool, culture: &Culture) -> Option<&str> {
        let weekday = self.clock.weekday().to_sunday_zero_offset() as usize;
        let month = self.clock.month() as usize - 1;
        let half = &culture.day_halves[usize::from(self.clock.hour() >= 12)];
        Some(match (letter, count) {
            ('d', 3) => &culture.short_days[weekday],
            ('d', 4..) => &culture.days[weekday],
            ('M', 3) if has_day => &culture.short_months_after_day[month],
            ('M', 3) => &culture.short_months[month],
            ('M', 4..) if has_day => &culture.months_after_day[month],
            ('M', 4..) => &culture.months[month],
            ('t', 1) => &half[..half.chars().next().map_or(0, char::len_utf8)],
            ('t', _) => half,
            ('g', _) => &culture.era,
            ('z', 1) => "+0",
            ('z', 2) => "+00",
            ('z', _) => "+00:00",
            _ => return None,
        })
    }

    fn write_run(self, text: &mut String, letter: char, count: usize, culture: &Culture) {
        let clock = self.clock;
        match letter {
            'y' => push_padded(text, if count <= 2 { clock.year() % 100 } else { clock.year() }, count),
            'M' => push_padded(text, clock.month(), count),
            'd' => push_padded(text, clock.day(), count),
            'H' => push_padded(text, clock.hour(), count.min(2)),
            'h' => push_padded(text, (clock.hour() + 11) % 12 + 1, count.min(2)),
            'm' => push_padded(text, clock.minute(), count.min(2)),
            's' => push_padded(text, clock.second(), count.min(2)),
            'f' | 'F' => {
                let digits = fraction_text(letter, count, (clock.subsec_nanosecond() / NANOSECONDS_PER_TICK) as u64);
                if digits.is_empty() && text.ends_with('.') {
                    text.pop();
                }
                text.push_str(&digits);
            }
            'K' => text.push_str(&self.zone_text().repeat(count)),
            '/' => text.push_str(&culture.date_separator.repeat(count)),
            ':' => text.push_str(&culture.time_separator.repeat(count)),
            _ => text.extend(std::iter::repeat_n(letter, count)),
        }
    }

    fn zone_text(self) -> &'static str {
        match self.kind {
            Kind::Unspecified => "",
            Kind::Utc => "Z",
            Kind::Offset => "+00:00",
        }
    }
}
