//! XML's names: their keys in JSON, and the escapes of names (`_x0020_`) and text (`&amp;`).

use std::borrow::Cow;

pub(super) const TEXT: &str = "#text";
pub(super) const KEPT_SPACE: &str = "#significant-whitespace";
pub(super) const CDATA: &str = "#cdata-section";
pub(super) const COMMENT: &str = "#comment";
pub(super) const DECLARATION: &str = "?xml";
pub(super) const DOCTYPE: &str = "!DOCTYPE";
/// What a document says in this namespace directs Json.NET, as `json:Array="true"` does.
pub(super) const JSON_NAMESPACE: &str = "http://james.newtonking.com/projects/json";

pub(crate) fn encode_name(name: &str) -> String {
    let mut encoded = String::with_capacity(name.len());
    for (at, character) in name.char_indices() {
        let is_letter = character.is_ascii_alphabetic()
            || character.is_alphabetic() && ('\u{c0}'..='\u{d7ff}').contains(&character);
        let is_legal =
            is_letter || matches!(character, '_' | ':') || at > 0 && matches!(character, '0'..='9' | '-' | '.' | '·');
        match u32::from(character) {
            _ if is_legal && name_escape(&name[at..]).is_none() => encoded.push(character),
            code @ ..=0xffff => encoded.push_str(&format!("_x{code:04X}_")),
            code => encoded.push_str(&format!("_x{code:08X}_")),
        }
    }
    encoded
}

pub(crate) fn decode_name(name: &str) -> Cow<'_, str> {
    unescape(name, '_', name_escape)
}

pub(crate) fn decode_text(text: &str) -> Cow<'_, str> {
    unescape(text, '&', entity)
}

/// The character that the start of the text stands for, and the text after it.
type Escape = fn(&str) -> Option<(char, &str)>;

fn name_escape(text: &str) -> Option<(char, &str)> {
    let (digits, rest) = text.strip_prefix("_x").or_else(|| text.strip_prefix("_X"))?.split_once('_')?;
    Some((character(digits, 16).filter(|_| matches!(digits.len(), 4 | 8))?, rest))
}

fn entity(text: &str) -> Option<(char, &str)> {
    let end = 1 + text[1..].find([';', '&'])?;
    let character = match &text[1..end] {
        "lt" => '<',
        "gt" => '>',
        "amp" => '&',
        "quot" => '"',
        "apos" => '\'',
        name => match name.strip_prefix("#x") {
            Some(digits) => character(digits, 16)?,
            None => character(name.strip_prefix('#')?, 10)?,
        },
    };
    Some((character, text[end..].strip_prefix(';')?))
}

fn character(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?)
}

fn unescape(mut text: &str, mark: char, escape: Escape) -> Cow<'_, str> {
    if !text.contains(mark) {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find(mark) {
        let (character, rest) = escape(&text[at..]).unwrap_or((mark, &text[at + 1..]));
        plain.push_str(&text[..at]);
        plain.push(character);
        text = rest;
    }
    (plain + text).into()
}
