//! Lengths and positions count UTF-16 units, as they do in .NET.

use std::ops::Range;

use uuid::Uuid;

use super::{Arguments, Function, plain};
use crate::content::{self, Envelope};
use crate::error::{Result, fail, quoted};
use crate::value::{check_result_size, check_text_size, uppercase};
use crate::{Value, number};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) const FUNCTIONS: &[Function] = &[
    plain("concat", |call| Value::join(call.values, "")),
    plain("substring", substring),
    plain("slice", slice),
    plain("replace", replace),
    plain("split", split),
    plain("toLower", |call| Ok(call.string(0)?.chars().map(lowercase).collect::<String>().into())),
    plain("toUpper", |call| Ok(call.string(0)?.chars().map(uppercase).collect::<String>().into())),
    plain("trim", |call| Ok(call.string(0)?.trim().into())),
    plain("trimByteOrderMark", trim_byte_order_mark),
    plain("guid", guid),
    plain("formatNumber", |call| Ok(number::format(call.number(0)?, call.string(1)?, call.culture(2)?)?.into())),
    plain("utf8Length", |call| Ok(integer(call.string(0)?.len()))),
    plain("utf16Length", |call| Ok(integer(2 * length(call.string(0)?)))),
];

pub(super) fn integer(count: usize) -> Value {
    Value::Integer(count as i64)
}

pub(super) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// The range is clamped to the text. Half of a surrogate pair becomes U+FFFD, as it does when .NET writes it out.
pub(super) fn cut(text: &str, range: Range<usize>) -> Value {
    let end = range.end.min(text.len());
    if text.as_bytes()[..end].is_ascii() {
        return text.get(range.start..end).unwrap_or_default().into();
    }
    let units: Vec<u16> = text.encode_utf16().take(range.end).skip(range.start).collect();
    String::from_utf16_lossy(&units).into()
}

/// Refuses to make more pieces than a result may hold, before they are made.
pub(super) fn check_pieces(count: usize) -> Result<()> {
    check_result_size(count.saturating_mul(size_of::<Value>()))
}

/// One character to one, so the Turkish `İ` stays.
fn lowercase(character: char) -> char {
    let mut lower = character.to_lowercase();
    lower.next().filter(|_| lower.next().is_none()).unwrap_or(character)
}

fn substring(call: &Arguments) -> Result {
    let (text, start) = (call.string(0)?, call.count(1)?);
    let available = length(text);
    if start >= available {
        fail!("the start, {start}, is not inside a string of length {available}");
    }
    let count = call.optional(2, Arguments::count)?.unwrap_or(available - start);
    if count > available - start {
        fail!("{count} characters from {start} run past the end of a string of length {available}");
    }
    Ok(cut(text, start..start + count))
}

fn slice(call: &Arguments) -> Result {
    let text = call.string(0)?;
    let available = length(text) as i64;
    let position = |index: i64| if index < 0 { available + index } else { index }.clamp(0, available) as usize;
    Ok(cut(text, position(call.integer(1)?)..position(call.optional(2, Arguments::integer)?.unwrap_or(available))))
}

fn replace(call: &Arguments) -> Result {
    let (text, old, new) = (call.string(0)?, call.string(1)?, call.string(2)?);
    if old.is_empty() {
        fail!("the text to replace is empty");
    }
    if new.len() > old.len() {
        check_text_size(text.len() + text.matches(old).count() * (new.len() - old.len()))?;
    }
    Ok(text.replace(old, new).into())
}

fn split(call: &Arguments) -> Result {
    let (text, separator) = (call.string(0)?, call.string(1)?);
    if separator.is_empty() {
        return Ok(Value::array([call.value(0).clone()]));
    }
    check_pieces(text.len() / separator.len()).or_else(|_| check_pieces(text.matches(separator).count()))?;
    Ok(Value::array(text.split(separator).map(Value::from)))
}

fn trim_byte_order_mark(call: &Arguments) -> Result {
    match (call.value(0), Envelope::of(call.value(0))) {
        (Value::Null, _) => Ok("".into()),
        (Value::String(text), _) => Ok(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).into()),
        (_, Some(envelope)) => {
            let bytes = envelope.bytes()?;
            Ok(content::envelope(
                envelope.content_type,
                bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&bytes),
            ))
        }
        _ => Err(call.wrong(0, "a string or binary content")),
    }
}

fn guid(call: &Arguments) -> Result {
    let id = Uuid::new_v4();
    let text = match call.optional(0, Arguments::string)?.unwrap_or_default() {
        "" | "D" | "d" => id.hyphenated().to_string(),
        "N" | "n" => id.simple().to_string(),
        "B" | "b" => id.braced().to_string(),
        "P" | "p" => format!("({id})"),
        "X" | "x" => {
            let (first, second, third, rest) = id.as_fields();
            let rest = rest.map(|byte| format!("{byte:#04x}")).join(",");
            format!("{{{first:#010x},{second:#06x},{third:#06x},{{{rest}}}}}")
        }
        other => fail!("{} is not a format; use D, N, B, P or X", quoted(other)),
    };
    Ok(text.into())
}
