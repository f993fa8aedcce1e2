//! XSLT 1.0.
//!
//! `compile` turns a stylesheet and those that it includes into the `model`, `run` builds a result tree from that, and
//! `output` writes the tree. Where the specification leaves a choice, it is .NET's, as Azure runs `XslCompiledTransform`.

mod compile;
mod decimal;
mod library;
mod model;
mod numerals;
mod output;
mod run;
mod stack;

pub use self::library::Library;
pub use self::model::Stylesheet;
pub use self::output::{Method, Output};
use crate::{Limits, Result};

const XSLT: &str = "http://www.w3.org/1999/XSL/Transform";

/// One use of a stylesheet.
pub struct Request<'a> {
    pub content: &'a xpath::Document,
    /// The text of top-level parameters, by name, or by `{namespace}name`. Those that the map lacks are ignored.
    pub parameters: &'a [(String, String)],
    /// What `document()` may read.
    pub library: &'a dyn Library,
    /// Writes an instant in a .NET format and a locale, for `ms:format-date()`. The error is a clause.
    pub format_date: fn(jiff::Timestamp, &str, &str) -> std::result::Result<String, String>,
    /// A result that has no elements is then written as text, if the map names no method.
    pub prefers_text: bool,
    pub limits: Limits<'a>,
}

impl Stylesheet {
    /// `name` is the stylesheet's own in the library.
    pub fn compile(name: &str, library: &dyn Library) -> Result<Self> {
        stack::deep(|_| compile::stylesheet(name, library))
    }

    pub fn transform(&self, request: &Request) -> Result<Output> {
        stack::deep(|stack| output::write(&run::transform(self, request, stack)?, &self.output, request))
    }
}
