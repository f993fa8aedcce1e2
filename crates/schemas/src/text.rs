//! Text and its encodings.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::Violation;
use crate::error::Result;

/// A flat file as it arrived.
#[derive(Debug, Clone, Copy)]
pub enum Content<'a> {
    Text(&'a str),
    /// With the charset of its content type, if that names one.
    Bytes(&'a [u8], Option<&'static Encoding>),
}

/// A document, and the encoding that it is to be saved in. The encoding can express all of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Encoded {
    pub text: String,
    pub encoding: &'static Encoding,
}

impl<'a> Content<'a> {
    /// In the encoding that a byte order mark names, else the charset, else `usual`.
    pub(crate) fn text(self, usual: &'static Encoding) -> Result<Cow<'a, str>> {
        match self {
            Self::Text(text) => Ok(text.trim_start_matches('\u{feff}').into()),
            Self::Bytes(bytes, charset) => match charset.unwrap_or(usual).decode(bytes) {
                (text, _, false) => Ok(text),
                (text, encoding, true) => {
                    let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
                    Err(Violation::at(&text, offset, format!("the bytes are not {} text", encoding.name())).into())
                }
            },
        }
    }
}

/// How many bytes an encoding takes for a character, if it has it.
pub(crate) fn width(character: char, encoding: &'static Encoding) -> Option<usize> {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        return Some(2 * character.len_utf16());
    }
    if encoding == UTF_8 || character.is_ascii() {
        return Some(character.len_utf8());
    }
    let mut buffer = [0; 4];
    let (bytes, _, is_missing) = encoding.encode(character.encode_utf8(&mut buffer));
    (!is_missing).then_some(bytes.len())
}

/// The CRLF, LF or CR that a text starts with, or nothing.
pub(crate) fn line_break(text: &str) -> &'static str {
    match text.as_bytes() {
        [b'\r', b'\n', ..] => "\r\n",
        [b'\n', ..] => "\n",
        [b'\r', ..] => "\r",
        _ => "",
    }
}
