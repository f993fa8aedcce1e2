//! XML as a schema sees it: elements, attributes and text.

mod write;

use std::sync::Arc;

pub(crate) use write::Writer;
pub use write::{LineEnds, WriterSettings};
use xpath::{Document, Dtd, ReadOptions, Tree, XmlError};
pub(crate) use xpath::{Element, Name, XML_NAMESPACE as XML};

use crate::error::Result;
use crate::{Error, stop};

pub(crate) const XS: &str = "http://www.w3.org/2001/XMLSchema";
pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
/// Every walk over a document recurses.
pub(crate) const MAX_DEPTH: usize = 100;
const MAX_PARSER_MESSAGE: usize = 200;

#[derive(Debug, Clone, Copy)]
pub struct ReaderSettings {
    pub dtd: Dtd,
    /// Whether CRLF and CR in text read as LF, which is XML's rule.
    pub normalizes: bool,
}

impl Default for ReaderSettings {
    fn default() -> Self {
        Self { dtd: Dtd::Ignore, normalizes: true }
    }
}

pub(crate) fn parse(document: &Document, ReaderSettings { dtd, normalizes }: ReaderSettings) -> Result<Arc<Tree>> {
    let (max_depth, is_stopped) = (MAX_DEPTH as u32, stop::is_stopped);
    let tree = document.tree(ReadOptions { dtd, normalizes, drops_blanks: false, max_depth, is_stopped });
    stop::check()?;
    tree.map_err(malformed)
}

fn malformed(error: XmlError) -> Error {
    let (line, column, message) = match error {
        XmlError::Parse(error) => (error.line, error.column, error.message),
        XmlError::WellFormedness(error) => (error.line, error.column, error.message),
        XmlError::Namespace(error) => (error.line, error.column, error.message),
        other => return Error(format!("it can't be read as XML: {other}")),
    };
    Error(format!("at line {line}, column {column}, it can't be read as XML: {message:.MAX_PARSER_MESSAGE$}"))
}

/// The attributes that are data: not those that speak to a validator.
pub(crate) fn data_attributes(element: Element<'_>) -> impl Iterator<Item = (&Name, &str)> {
    element.attributes().filter(|(name, _)| name.namespace != XSI)
}

pub(crate) fn is_nil(element: Element) -> bool {
    matches!(element.attribute(XSI, "nil").map(str::trim_ascii), Some("true" | "1"))
}
