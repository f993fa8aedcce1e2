//! XML as .NET's `XmlDocument` reads and writes it. Nothing outside a document is ever loaded.

mod doctype;
mod from_json;
mod names;
mod read;
mod to_json;
mod write;
mod xpath;

use std::borrow::Cow;

pub(crate) use names::{decode_name, decode_text, encode_name};
pub use read::check_xml_size;
pub(crate) use write::escape_text;

use self::doctype::Doctype;
use crate::Value;
use crate::content::{self, ContentError, Envelope};
use crate::error::{Result, fail};

const CONTENT_TYPE: &str = "application/xml;charset=utf-8";

#[derive(Debug)]
enum Node {
    Element(Element),
    Text(String),
    CData(String),
    Comment(String),
    Doctype(Box<Doctype>),
    /// A processing instruction, or the declaration.
    Instruction {
        target: String,
        data: String,
    },
}

#[derive(Debug)]
struct Element {
    name: String,
    attributes: Vec<(String, String)>,
    /// Absent for `<a/>`, which unlike `<a></a>` becomes null in JSON.
    children: Option<Vec<Node>>,
}

pub(crate) fn is_xml(content_type: &str) -> bool {
    let essence = content::essence(content_type);
    essence.ends_with("/xml") || essence.ends_with("+xml")
}

/// What `xml()` makes of a string, an envelope or an object.
pub(crate) fn from_value(value: &Value) -> Result {
    let text = match (value, Envelope::of(value)) {
        (Value::String(text), _) => return Ok(envelope(&write::to_text(&read::nodes(&read::parse(text)?)))),
        (_, Some(envelope)) => text_of(envelope)?,
        (Value::Object(object), _) => {
            value.check_limits()?;
            write::to_text(&from_json::convert(object)?)
        }
        _ => fail!("XML is made from a string or an object, not {}", value.type_name()),
    };
    read::parse(&text)?;
    Ok(envelope(&text))
}

pub(crate) fn to_json(xml: Envelope) -> Result {
    to_json::convert(&read::nodes(&read::parse(&text_of(xml)?)?))
}

pub(crate) fn xpath(xml: Envelope, path: &str) -> Result {
    xpath::select(&read::parse(&text_of(xml)?)?, path)
}

fn envelope(text: &str) -> Value {
    content::envelope(CONTENT_TYPE, text.as_bytes())
}

fn text_of(xml: Envelope) -> Result<String> {
    Ok(decode_xml(xml.content_type, &xml.bytes()?)?.into_owned())
}

/// A byte order mark comes before the content type's charset, and that before the one that the document declares.
pub fn decode_xml<'a>(content_type: &str, bytes: &'a [u8]) -> std::result::Result<Cow<'a, str>, ContentError> {
    content::decode_text(&with_declared_charset(content_type, bytes)?, bytes)
}

/// The bytes that [`decode_xml`] reads as this text.
pub fn encode_xml(content_type: &str, text: &str) -> std::result::Result<Vec<u8>, ContentError> {
    content::encode_text(text.to_owned(), Some(&with_declared_charset(content_type, text.as_bytes())?))
}

fn with_declared_charset<'a>(content_type: &'a str, bytes: &[u8]) -> std::result::Result<Cow<'a, str>, ContentError> {
    Ok(match declared_encoding(bytes).filter(|_| matches!(content::charset(content_type), Ok(None))) {
        // A declaration that could be read as ASCII is not UTF-16, whatever it says.
        Some(label) => format!("text/xml;charset={}", content::encoding_named(label)?.output_encoding().name()).into(),
        None => content_type.into(),
    })
}

fn declared_encoding(bytes: &[u8]) -> Option<&str> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    std::str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}
