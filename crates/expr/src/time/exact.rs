//! Reads a date in a given format, as .NET's `DateTime.ParseExact` does.

use jiff::Timestamp;

use super::Moment;
use super::fields::{Cursor, Fields, Zone, fraction_ticks, full_year};
use super::pattern::{self, Piece};
use crate::Error;
use crate::culture::Culture;
use crate::error::{Result, quoted};

impl Moment {
    pub fn parse_exact(text: &str, format: &str, culture: &Culture, now: Timestamp) -> Result<Self> {
        let (custom, culture) = pattern::expand(format, culture)?;
        let fields = read(Cursor(text), &pattern::pieces(&custom)?, culture);
        fields
            .and_then(|fields| fields.into_moment(Some(now)))
            .ok_or_else(|| Error::new(format!("{} is not a timestamp in the format {}", quoted(text), quoted(format))))
    }
}

fn read(mut cursor: Cursor, pieces: &[Piece], culture: &Culture) -> Option<Fields> {
    let mut fields = Fields::default();
    for (position, &piece) in pieces.iter().enumerate() {
        match (piece, pieces.get(position + 1)) {
            // A fraction that may be left out takes its point with it.
            (Piece::Run('.', 1), Some(Piece::Run('F', _))) => _ = cursor.take("."),
            (Piece::Run(letter, count), _) => read_run(&mut cursor, &mut fields, letter, count, culture)?,
            (Piece::Literal(character), _) => expect(&mut cursor, &character.to_string())?,
        }
    }
    cursor.0.is_empty().then_some(fields)
}

fn read_run(cursor: &mut Cursor, fields: &mut Fields, letter: char, count: usize, culture: &Culture) -> Option<()> {
    let mut short_number = || cursor.number(count.min(2), 2);
    match (letter, count) {
        ('y', ..=2) => fields.year = Some(full_year(short_number()?)),
        ('M', ..=2) => fields.month = Some(short_number()?),
        ('d', ..=2) => fields.day = Some(short_number()?),
        ('H', _) => fields.hour = Some(short_number()?),
        ('h', _) => {
            fields.hour = Some(short_number().filter(|&hour| hour <= 12)?);
            fields.is_afternoon.get_or_insert(false);
        }
        ('m', _) => fields.minute = short_number()?,
        ('s', _) => fields.second = short_number()?,
        ('y', _) => fields.year = Some(cursor.number(count, count)?),
        ('M', _) => fields.month = Some(cursor.take_name(culture.month_names())?.into()),
        ('d', _) => fields.weekday = Some(cursor.take_name(culture.day_names())?),
        ('f', _) => fields.ticks = fraction_ticks(Some(cursor.digits(count)).filter(|digits| digits.len() == count)?),
        ('F', _) => fields.ticks = fraction_ticks(cursor.digits(count)),
        ('t', _) => {
            let length =
                |name: &str| if count == 1 { name.chars().next().map_or(0, char::len_utf8) } else { name.len() };
            let names = culture.day_halves.iter().map(|name| &name[..length(name)]);
            fields.is_afternoon = Some(cursor.take_name(names.zip([false, true]))?);
        }
        ('g', _) => expect(cursor, &culture.era)?,
        ('K', _) if cursor.take("Z") => fields.zone = Some(Zone::Utc),
        ('K', _) if !cursor.0.starts_with(['+', '-']) => {}
        ('K' | 'z', _) => fields.zone = Some(cursor.offset()?),
        ('Z', 1) => fields.zone = Some(expect(cursor, "Z").map(|()| Zone::Utc)?),
        ('/', _) => expect(cursor, &culture.date_separator.repeat(count))?,
        (':', _) => expect(cursor, &culture.time_separator.repeat(count))?,
        _ => expect(cursor, &letter.to_string().repeat(count))?,
    }
    Some(())
}

fn expect(cursor: &mut Cursor, text: &str) -> Option<()> {
    cursor.take(text).then_some(())
}
