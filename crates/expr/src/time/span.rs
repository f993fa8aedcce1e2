//! .NET's `TimeSpan` as text. A span is a number of ticks.

use super::TICK_DIGITS;
use super::fields::fraction_ticks;
use super::pattern::{self, Piece, fraction_text, push_padded};
use crate::culture::Culture;
use crate::error::{Result, fail, quoted};

const SECOND: u64 = 10_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// `[-]d`, or `[-][d.]hh:mm[:ss[.fffffff]]` where a colon may follow the days instead.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let text = text.trim();
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let parts: Vec<&str> = text.splitn(5, ':').collect();
    let (days, hours, minutes, seconds) = match parts[..] {
        [days] => (days, "0", "0", "0"),
        [days, hours, minutes, seconds] => (days, hours, minutes, seconds),
        // .NET reads three parts as days, hours and minutes when the first can't be an hour.
        [days, hours, minutes] if days.parse().is_ok_and(|days: u64| days >= 24) => (days, hours, minutes, "0"),
        [first, minutes, ref seconds @ ..] if seconds.len() <= 1 => {
            let (days, hours) = first.split_once('.').unwrap_or(("0", first));
            (days, hours, minutes, seconds.first().copied().unwrap_or("0"))
        }
        _ => return None,
    };
    let (seconds, fraction) = seconds.split_once(['.', ',']).unwrap_or((seconds, "0"));
    let below = |digits: &str, limit: u64| {
        digits.parse::<u64>().ok().filter(|&number| number < limit && !digits.starts_with('+'))
    };
    below(fraction, SECOND).filter(|_| fraction.len() <= TICK_DIGITS)?;
    let ticks = below(days, i64::MAX as u64 / DAY + 1)? * DAY
        + below(hours, 24)? * HOUR
        + below(minutes, 60)? * MINUTE
        + below(seconds, 60)? * SECOND
        + fraction_ticks(fraction) as u64;
    i64::try_from(ticks).ok().map(|ticks| sign * ticks)
}

pub(crate) fn format(ticks: i64, format: &str, culture: &Culture) -> Result<String> {
    let (sign, ticks) = (if ticks < 0 { "-" } else { "" }, ticks.unsigned_abs());
    let days = |pattern| if ticks >= DAY { pattern } else { "" };
    let fraction = |point: &str, digits| if ticks % SECOND > 0 { format!("'{point}'{digits}") } else { String::new() };
    let standard = match format {
        "" | "c" | "t" | "T" => format!(r"{}hh\:mm\:ss{}", days(r"d\."), fraction(".", "fffffff")),
        "g" => format!(r"{}h\:mm\:ss{}", days(r"d\:"), fraction(&culture.point, "FFFFFFF")),
        "G" => format!(r"d\:hh\:mm\:ss'{}'fffffff", culture.point),
        _ if format.chars().count() == 1 => fail!("'{format}' is not a standard format; use c, g or G, or '%{format}'"),
        _ => return custom(ticks, format),
    };
    Ok(format!("{sign}{}", custom(ticks, &standard)?))
}

fn custom(ticks: u64, format: &str) -> Result<String> {
    let mut text = String::new();
    for piece in pattern::pieces(format)? {
        match piece {
            Piece::Literal(character) => text.push(character),
            Piece::Run('d', count @ ..=8) => push_padded(&mut text, ticks / DAY, count),
            Piece::Run('h', count @ ..=2) => push_padded(&mut text, ticks % DAY / HOUR, count),
            Piece::Run('m', count @ ..=2) => push_padded(&mut text, ticks % HOUR / MINUTE, count),
            Piece::Run('s', count @ ..=2) => push_padded(&mut text, ticks % MINUTE / SECOND, count),
            Piece::Run(letter @ ('f' | 'F'), count) => text.push_str(&fraction_text(letter, count, ticks % SECOND)),
            Piece::Run(letter, _) => {
                fail!("'{letter}' has no meaning in the format {}; put \\ before a literal", quoted(format))
            }
        }
    }
    Ok(text)
}
