//! From the result tree to bytes.

mod html;
mod markup;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use xpath::{Kind, Node};

use super::Request;
use super::model::Key;
use crate::{Result, fail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Xml,
    Html,
    Text,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// With no byte order mark.
    pub bytes: Vec<u8>,
    /// What a file in this encoding starts with. Empty unless it is UTF-16.
    pub byte_order_mark: &'static [u8],
    pub method: Method,
    /// What the map names, if anything.
    pub media_type: Option<String>,
    pub charset: String,
}

/// What `xsl:output` says.
#[derive(Debug, Default)]
pub struct Options {
    pub method: Option<Method>,
    pub charset: Charset,
    pub indents: Option<bool>,
    pub omits_declaration: bool,
    pub standalone: Option<bool>,
    pub doctype_public: Option<String>,
    pub doctype_system: Option<String>,
    pub media_type: Option<String>,
    pub cdata_elements: Vec<Key>,
}

#[derive(Debug)]
pub struct Charset {
    name: String,
    encoding: &'static Encoding,
    highest: char,
}

impl Default for Charset {
    fn default() -> Self {
        Self::new("", UTF_8)
    }
}

impl Charset {
    /// On the web ASCII and Latin-1 are names of Windows-1252, but an XML parser takes them at their word.
    pub fn new(label: &str, encoding: &'static Encoding) -> Self {
        let label = label.to_ascii_lowercase();
        let (name, highest) = match encoding.name() {
            _ if label.contains("ascii") => ("us-ascii", '\x7f'),
            _ if encoding == WINDOWS_1252 && !label.contains("1252") => ("iso-8859-1", '\u{ff}'),
            "UTF-16LE" => ("utf-16", char::MAX),
            name => (name, char::MAX),
        };
        Self { name: name.to_ascii_lowercase(), encoding, highest }
    }

    fn has(&self, character: char) -> bool {
        let is_encodable = || !self.encoding.encode(character.encode_utf8(&mut [0; 4])).2;
        character.is_ascii() || character <= self.highest && is_encodable()
    }

    fn encode(&self, text: String) -> Result<(Vec<u8>, &'static [u8])> {
        Ok(match self.encoding {
            encoding if encoding == UTF_8 => (text.into_bytes(), &[]),
            encoding if encoding == UTF_16LE => (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), b"\xff\xfe"),
            encoding if encoding == UTF_16BE => (text.encode_utf16().flat_map(u16::to_be_bytes).collect(), b"\xfe\xff"),
            encoding => match text.chars().find(|&character| !self.has(character)) {
                Some(character) => fail!("the output has '{character}', which {} can't express", self.name),
                None => (encoding.encode(&text).0.into_owned(), &[]),
            },
        })
    }
}

pub fn write(root: &Node, options: &Options, request: &Request) -> Result<Output> {
    let method = options.method.unwrap_or_else(|| default_method(root, request.prefers_text));
    let text = match method {
        Method::Text => root.as_str().to_owned(),
        _ => markup::write(root, method == Method::Html, options, request.limits)?,
    };
    let (bytes, byte_order_mark) = options.charset.encode(text)?;
    request.limits.check_size(bytes.len())?;
    let (media_type, charset) = (options.media_type.clone(), options.charset.name.clone());
    Ok(Output { bytes, byte_order_mark, method, media_type, charset })
}

fn default_method(root: &Node, prefers_text: bool) -> Method {
    let is_content = |node: &Node| match node.kind() {
        Kind::Text => !node.as_str().trim_ascii().is_empty(),
        kind => kind == Kind::Element,
    };
    match root.children().find(is_content) {
        Some(first) if html::is_one_of(&first, "html") => Method::Html,
        _ if prefers_text && root.children().all(|node| node.kind() != Kind::Element) => Method::Text,
        _ => Method::Xml,
    }
}
