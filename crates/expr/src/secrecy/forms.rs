//! The forms that a secret may take on its way out and back.

use std::ops::Range;

use base64::alphabet::STANDARD;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::NO_PAD;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::Value;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const ENTITIES: [(&str, char); 5] = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];
const LONGEST_ENTITY: usize = "#x0010FFFF;".len();

/// A text with the escapes of addresses, HTML and JSON undone, and with a space for each `+`.
pub(super) struct Unescaped {
    pub bytes: Vec<u8>,
    /// The end of each escape, here and in the original.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// None if there is nothing to undo.
    pub fn of(text: &[u8]) -> Option<Self> {
        if memchr::memchr3(b'%', b'&', b'\\', text).is_none() && !text.contains(&b'+') {
            return None;
        }
        let (mut bytes, mut ends, mut copied) = (Vec::with_capacity(text.len()), Vec::new(), 0);
        for at in memchr::memchr3_iter(b'%', b'&', b'\\', text) {
            let Some((meant, length)) = escape_at(&text[at..]).filter(|_| at >= copied) else { continue };
            bytes.extend_from_slice(&text[copied..at]);
            bytes.extend(meant);
            copied = at + length;
            ends.push((bytes.len(), copied));
        }
        bytes.extend_from_slice(&text[copied..]);
        bytes.iter_mut().filter(|byte| **byte == b'+').for_each(|byte| *byte = b' ');
        Some(Self { bytes, ends })
    }

    /// Where some of its bytes are in the original.
    pub fn original(&self, bytes: &Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let escapes = &self.ends[..self.ends.partition_point(|(end, _)| *end <= at)];
            escapes.last().map_or(at, |(end, original)| original + at - end)
        };
        place(bytes.start)..place(bytes.end)
    }
}

pub(super) fn unescaped(text: &str) -> Vec<u8> {
    Unescaped::of(text.as_bytes()).map_or_else(|| text.into(), |text| text.bytes)
}

/// What the escape at the start of a text stands for, and its length.
fn escape_at(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let number = |digits: &[u8], radix: u32| {
        digits
            .iter()
            .try_fold(0_u32, |sum, digit| sum.checked_mul(radix)?.checked_add(char::from(*digit).to_digit(radix)?))
    };
    let (letter, length) = match text {
        [b'%', high, low, ..] => return Some((vec![u8::try_from(number(&[*high, *low], 16)?).ok()?], 3)),
        [b'\\', b'u', rest @ ..] => (char::from_u32(number(rest.get(..4)?, 16)?)?, 6),
        [b'\\', letter @ (b'/' | b'"' | b'\'' | b'\\'), ..] => (char::from(*letter), 2),
        [b'&', rest @ ..] => {
            let name = &rest[..rest.iter().take(LONGEST_ENTITY).position(|byte| *byte == b';')?];
            let letter = match name {
                [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
                [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
                _ => ENTITIES.iter().find(|(known, _)| known.as_bytes() == name)?.1,
            };
            (letter, name.len() + 2)
        }
        _ => return None,
    };
    Some((letter.to_string().into_bytes(), length))
}

/// The text as it is, unescaped, and as an address, a form, JSON and XML have it.
pub(super) fn escaped(text: &str) -> Vec<String> {
    let json = Value::from(text).to_json();
    let xml = xpath::markup::escape_text(text);
    let mut forms = vec![
        text.to_owned(),
        text.replace('+', " "),
        String::from_utf8_lossy(&unescaped(text)).into_owned(),
        utf8_percent_encode(text, UNRESERVED).to_string(),
        url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        text.replace(' ', "%20"),
        percent_decode_str(text).decode_utf8_lossy().into_owned(),
        json[1..json.len() - 1].to_owned(),
        xml.replace('"', "&quot;"),
        xml,
    ];
    // What is left of a text that is mostly `+` would be found in any indented reply.
    forms.retain(|form| 2 * form.trim().len() > form.len());
    forms.sort_unstable();
    forms.dedup();
    forms
}

/// The letters that the text alone decides, at each of the three places that it may have in base64, with their margins.
pub(super) fn in_base64(text: &str) -> impl Iterator<Item = (String, (usize, usize))> {
    const SHORTEST_FORM: usize = 7;
    let form = |before: usize| {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..before], text.as_bytes()].concat());
        let margins = (before.min(1), ((before + text.len()) % 3).min(1));
        (encoded[before + margins.0..encoded.len() - margins.1].to_owned(), margins)
    };
    (0..3).map(form).filter(|(form, _)| form.len() >= SHORTEST_FORM)
}

/// The text that the last word is the base64 of, even if that was cut out of longer base64. Of `user:password`, also
/// the password.
pub(super) fn from_base64(text: &str) -> Vec<String> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let word = text.rsplit(' ').next().unwrap_or_default().trim_end_matches('=').replace('-', "+").replace('_', "/");
    let decoded = |before: usize| {
        let bytes = LENIENT.decode("A".repeat(before) + &word).ok()?;
        String::from_utf8(bytes.get(before..)?.to_vec()).ok().filter(|text| !text.contains(char::is_control))
    };
    let with_password = |text: String| [text.split_once(':').map(|(_, password)| password.to_owned()), Some(text)];
    (0..3).filter_map(decoded).flat_map(with_password).flatten().collect()
}
