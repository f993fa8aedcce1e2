//! The XML tree that expressions, maps and schemas all read, and XPath 1.0 over it.
//!
//! Start at [`Document`], which parses its text into a [`Tree`] once. A [`Node`] sees that tree as XPath does, and an
//! [`Element`] as the document has it.
//!
//! The XML library has an evaluator of its own, but it misreads filters such as `(//a)[1]` and compares node-sets by
//! their first node alone. This one follows the specification. Prefixes, variables and further functions come from
//! [`Names`] as a path is parsed, and their values from the [`Host`] that evaluates it, which also bounds its work.

mod axes;
mod builder;
mod cursor;
mod document;
mod dtd;
mod element;
mod evaluate;
mod functions;
pub mod markup;
mod name;
mod object;
mod parser;
mod pattern;
mod reader;
mod syntax;
mod tree;

pub use builder::Builder;
pub use cursor::is_name;
pub use document::Document;
pub use dtd::Doctype;
pub use element::{Content, Element, declaration_name};
pub use evaluate::{Evaluator, Focus, Host};
pub use functions::{is_core_function, round};
pub use name::{Name, QName, XML_NAMESPACE};
pub use object::{Object, Text};
pub use parser::{Names, parse};
pub use pattern::{Pattern, Selections};
pub use reader::{Dtd, ReadOptions};
pub use syntax::{Axis, Expr};
pub use tree::{Edge, Kind, Node, NodeKey, Tree};
pub use uppsala::XmlError;

/// A clause without a full stop.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Returns from the function with its own kind of error, made from an [`Error`].
macro_rules! fail {
    ($($reason:tt)*) => {
        return Err(From::from($crate::Error(format!($($reason)*))))
    };
}
pub(crate) use fail;
