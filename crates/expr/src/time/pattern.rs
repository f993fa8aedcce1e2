//! The syntax of .NET's format strings for dates and time spans.

use std::borrow::Cow;

use super::TICK_DIGITS;
use crate::culture::Culture;
use crate::error::{Result, fail, quoted};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    /// A character outside quotes, and how often it repeats. Whether it means anything is up to the reader.
    Run(char, usize),
    /// Quoted or escaped.
    Literal(char),
}

/// The custom format that a format stands for, with the culture to apply it in.
pub(super) fn expand<'a>(format: &'a str, culture: &'a Culture) -> Result<(Cow<'a, str>, &'a Culture)> {
    let both = |date: &str, time: &str| (format!("{date} {time}").into(), culture);
    let fixed = |pattern: &'a str| (pattern.into(), Culture::invariant());
    let local = |pattern: &'a str| (pattern.into(), culture);
    Ok(match format {
        "d" => local(&culture.short_date),
        "D" => local(&culture.long_date),
        "f" => both(&culture.long_date, &culture.short_time),
        "F" | "U" => both(&culture.long_date, &culture.long_time),
        "g" => both(&culture.short_date, &culture.short_time),
        "G" | "" => both(&culture.short_date, &culture.long_time),
        "m" | "M" => local(&culture.month_day),
        "o" | "O" => fixed("yyyy-MM-ddTHH:mm:ss.fffffffK"),
        "r" | "R" => fixed("ddd, dd MMM yyyy HH:mm:ss 'GMT'"),
        "s" => fixed("yyyy-MM-ddTHH:mm:ss"),
        "t" => local(&culture.short_time),
        "T" => local(&culture.long_time),
        "u" => fixed("yyyy-MM-dd HH:mm:ssZ"),
        "y" | "Y" => local(&culture.year_month),
        _ if format.chars().count() == 1 => {
            fail!("'{format}' is not a standard format; for the custom one write '%{format}'")
        }
        _ => local(format),
    })
}

pub(super) fn pieces(format: &str) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut characters = format.chars().peekable();
    let mut open_quote = None;
    while let Some(character) = characters.next() {
        match (character, open_quote) {
            ('\\', _) | ('%', None) => match (character, characters.next()) {
                ('\\', Some(next)) => pieces.push(Piece::Literal(next)),
                (_, Some(next)) if !matches!(next, '%' | '\\' | '\'' | '"') => pieces.push(Piece::Run(next, 1)),
                _ => fail!("the format {} has a stray '{character}'", quoted(format)),
            },
            (_, Some(quote)) if character == quote => open_quote = None,
            (_, Some(_)) => pieces.push(Piece::Literal(character)),
            ('\'' | '"', None) => open_quote = Some(character),
            (_, None) => {
                let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                if matches!(character, 'f' | 'F') && count > TICK_DIGITS {
                    fail!("the format {} asks for more than {TICK_DIGITS} digits of a second", quoted(format));
                }
                pieces.push(Piece::Run(character, count));
            }
        }
    }
    if open_quote.is_some() {
        fail!("the format {} has a quote that is never closed", quoted(format));
    }
    Ok(pieces)
}

/// The first `count` digits of a fraction of a second. `F`, unlike `f`, drops the zeros at its end.
pub(super) fn fraction_text(letter: char, count: usize, ticks: u64) -> String {
    let digits = &format!("{ticks:07}")[..count];
    if letter == 'F' { digits.trim_end_matches('0') } else { digits }.to_owned()
}

pub(super) fn push_padded(text: &mut String, number: impl ToString, width: usize) {
    let digits = number.to_string();
    text.extend(std::iter::repeat_n('0', width.saturating_sub(digits.len())));
    text.push_str(&digits);
}
