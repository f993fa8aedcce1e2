//! XML as .NET's `XmlDocument` reads and writes it. Nothing outside a document is ever loaded.

mod cache;
mod from_json;
mod names;
mod select;
mod to_json;
mod write;

use std::borrow::Cow;
use std::sync::Arc;

pub use cache::{XmlDocument, trim_xml_cache};
pub(crate) use names::{decode_name, decode_text, encode_name};
use xpath::{ReadOptions, Tree, XmlError};

use crate::content::{self, ContentError, Envelope};
use crate::error::{Result, fail};
use crate::value::MAX_DOCUMENT_PARTS;
use crate::{Error, Value};

const CONTENT_TYPE: &str = "application/xml;charset=utf-8";
const MAX_PARSER_MESSAGE: usize = 160;

pub(crate) fn is_xml(content_type: &str) -> bool {
    let essence = content::essence(content_type);
    essence.ends_with("/xml") || essence.ends_with("+xml")
}

/// What `xml()` makes of a string, an envelope or an object.
pub(crate) fn from_value(value: &Value) -> Result {
    cache::converted(value, || match value {
        Value::String(text) => {
            check_xml_size(text)?;
            Ok(envelope(&write::to_text(Tree::read(text, options())?.document())))
        }
        Value::Object(_) if Envelope::of(value).is_some() => checked_envelope(document(value)?),
        Value::Object(object) => {
            value.check_limits()?;
            checked_envelope(XmlDocument::new(from_json::convert(object)?))
        }
        _ => fail!("XML is made from a string or an object, not {}", value.type_name()),
    })
}

pub(crate) fn to_json(envelope: &Value) -> Result {
    to_json::convert(tree(&document(envelope)?)?.document())
}

pub(crate) fn xpath(envelope: &Value, path: &str) -> Result {
    let tree = tree(&document(envelope)?)?;
    select::select(&tree.root(0), path)
}

/// Refuses XML whose tree would take gigabytes, before the parser sees it.
pub fn check_xml_size(text: &str) -> Result<()> {
    if text.len() > MAX_DOCUMENT_PARTS && text.bytes().filter(|byte| *byte == b'<').count() > MAX_DOCUMENT_PARTS {
        fail!("the XML has more than {MAX_DOCUMENT_PARTS} tags");
    }
    Ok(())
}

fn document(envelope: &Value) -> Result<XmlDocument> {
    XmlDocument::of(envelope)?.ok_or_else(|| Error::new("it is not XML"))
}

fn tree(document: &XmlDocument) -> Result<Arc<Tree>> {
    if document.trees_size() == 0 {
        check_xml_size(document.text())?;
    }
    Ok(document.tree(options())?)
}

fn options() -> ReadOptions {
    ReadOptions { drops_blanks: true, ..ReadOptions::default() }
}

impl From<XmlError> for Error {
    fn from(error: XmlError) -> Self {
        Self::new(format!("the XML is not valid: {}", wdl::shortened(&error.to_string(), MAX_PARSER_MESSAGE)))
    }
}

/// An envelope of a document that is well-formed. It takes over the tree that showed this.
fn checked_envelope(document: XmlDocument) -> Result {
    tree(&document)?;
    let envelope = envelope(document.text());
    document.share_with(&envelope);
    Ok(envelope)
}

fn envelope(text: &str) -> Value {
    content::envelope(CONTENT_TYPE, text.as_bytes())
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
