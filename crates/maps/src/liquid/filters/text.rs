//! The filters that take text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use unicode_normalization::char::is_combining_mark;

use super::Arguments;
use crate::liquid::Value;
use crate::liquid::expression::is_word_part;
use crate::{Limits, Result};

/// What .NET's `WebUtility.UrlEncode` escapes. It makes a space a plus.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'*')
    .remove(b'(')
    .remove(b')')
    .remove(b' ');

pub(super) fn apply(name: &str, input: &Value, arguments: Arguments, limits: Limits) -> Result<Option<Value>> {
    let text = || input.text();
    let output: String = match name {
        "Append" => [text()?, arguments.text(0)?].concat(),
        "Prepend" => [arguments.text(0)?, text()?].concat(),
        "Upcase" => text()?.chars().map(upper).collect(),
        "Downcase" => text()?.chars().map(|character| single(character, character.to_lowercase())).collect(),
        "Capitalize" => capitalize(&text()?),
        "Strip" => text()?.trim().into(),
        "Lstrip" => text()?.trim_start().into(),
        "Rstrip" => text()?.trim_end().into(),
        "StripNewlines" => text()?.replace("\r\n", "").replace('\n', ""),
        "StripHtml" => text()?.split_inclusive(['>', '\n']).map(without_tag).collect(),
        "NewlineToBr" => text()?.replace('\n', "<br />\n").replace("\r<br />", "<br />\r"),
        "Remove" => text()?.replace(&*arguments.text(0)?, ""),
        "Escape" | "H" => escape(&text()?),
        "UrlEncode" => utf8_percent_encode(&text()?, RESERVED).to_string().replace(' ', "+"),
        "UrlDecode" => percent_decode_str(&text()?.replace('+', " ")).decode_utf8_lossy().into(),
        "Slice" if !matches!(input, Value::List(_)) => {
            let text = text()?;
            let range = slice(text.chars().count(), arguments)?;
            text.chars().skip(range.start).take(range.len()).collect()
        }
        "Truncate" => {
            let (text, length, end) =
                (text()?, arguments.whole_or(0, 50)?.max(0) as usize, arguments.text_or(1, "...")?);
            match text.chars().nth(length) {
                Some(_) => text.chars().take(length.saturating_sub(end.chars().count())).chain(end.chars()).collect(),
                None => text.into(),
            }
        }
        "TruncateWords" => {
            let (text, count, end) =
                (text()?, arguments.whole_or(0, 15)?.max(0) as usize, arguments.text_or(1, "...")?);
            let cut = count.checked_sub(1).map_or(Some(0), |last| text.match_indices(' ').nth(last).map(|it| it.0));
            cut.map_or_else(|| text.to_string(), |cut| [&text[..cut], &*end].concat())
        }
        "Split" => {
            let (text, separator) = (text()?, arguments.text(0)?);
            if text.trim().is_empty() || separator.is_empty() {
                return Ok(Some(Value::list([Value::from(&*text)])));
            }
            let pieces = || text.split(&*separator).filter(|piece| !piece.is_empty());
            limits.check_memory(pieces().count() * 2 * size_of::<Value>())?;
            return Ok(Some(Value::list(pieces().map(Value::from))));
        }
        _ => return Ok(None),
    };
    Ok(Some(output.into()))
}

/// The part of `size` things that `Slice` asks for. A negative start counts from the end.
pub(super) fn slice(size: usize, arguments: Arguments) -> Result<std::ops::Range<usize>> {
    let (start, length) = (arguments.get(0)?.whole_number()?, arguments.whole_or(1, 1)?.max(0));
    let start = if start < 0 { start + size as i64 } else { start };
    let within = |position: i64| position.clamp(0, size as i64) as usize;
    Ok(within(start)..within(start.saturating_add(length)))
}

fn upper(character: char) -> char {
    single(character, character.to_uppercase())
}

/// .NET changes the case of one character into one, so `ß` stays.
fn single(character: char, mut changed: impl ExactSizeIterator<Item = char>) -> char {
    if changed.len() == 1 { changed.next().unwrap_or(character) } else { character }
}

/// Raises the first letter of each word, and lowers nothing.
fn capitalize(text: &str) -> String {
    let mut is_in_word = false;
    let raise = |character: char| {
        let was_in_word = std::mem::replace(&mut is_in_word, is_word_part(character) || is_combining_mark(character));
        if was_in_word { character } else { upper(character) }
    };
    text.chars().map(raise).collect()
}

fn without_tag(piece: &str) -> &str {
    piece.find('<').filter(|_| piece.ends_with('>')).map_or(piece, |start| &piece[..start])
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    xpath::markup::push_html(&mut escaped, text);
    escaped
}
