//! Text in the character encoding that a content type names.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{ContentError, parameter};

fn label(content_type: &str) -> Option<&str> {
    parameter(content_type, "charset").map(|label| label.trim_matches('\'')).filter(|label| !label.is_empty())
}

pub fn charset(content_type: &str) -> Result<Option<&'static Encoding>, ContentError> {
    label(content_type).map(encoding_named).transpose()
}

pub(crate) fn encoding_named(label: &str) -> Result<&'static Encoding, ContentError> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| ContentError::UnknownCharset(label.to_owned()))
}

/// Text in the encoding that its byte order mark names, else the content type, else UTF-8.
pub fn decode_text<'a>(content_type: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, ContentError> {
    match charset(content_type)?.unwrap_or(UTF_8).decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => Err(ContentError::Undecodable(encoding.name())),
    }
}

/// Text in the encoding that a content type names, else UTF-8.
pub fn encode_text(text: String, content_type: Option<&str>) -> Result<Vec<u8>, ContentError> {
    let Some(label) = content_type.and_then(label) else { return Ok(text.into_bytes()) };
    match encoding_named(label)? {
        encoding if encoding == UTF_8 => Ok(text.into_bytes()),
        encoding if encoding == UTF_16LE => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        encoding if encoding == UTF_16BE => Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        encoding => match encoding.encode(&text) {
            (bytes, _, false) if encoding != WINDOWS_1252 || fits_label(&text, label) => Ok(bytes.into_owned()),
            _ => Err(ContentError::Unencodable(label.to_owned())),
        },
    }
}

/// Browsers take ASCII and Latin-1 as names of Windows-1252, which has more characters. Servers don't.
fn fits_label(text: &str, label: &str) -> bool {
    match label.to_ascii_lowercase().as_str() {
        "ascii" | "us-ascii" | "ansi_x3.4-1968" => text.is_ascii(),
        label => label.ends_with("1252") || encoding_rs::mem::is_str_latin1(text),
    }
}
