//! Processors for the two languages in which a map transforms a document: [`xslt`] 1.0, and [`liquid`] as Azure has it.
//!
//! This crate does no I/O and reads no clock. A map is compiled once, and can then be run from many threads, each run
//! under its [`Limits`].

pub mod collation;
mod limits;
pub mod liquid;
pub mod xslt;

use std::sync::Arc;

pub use limits::Limits;
use xpath::{Document, Name, ReadOptions, Tree, XmlError};

/// Each text is a clause without a full stop.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The map is wrong, or went wrong on this content.
    #[error("{0}")]
    Map(Fault),
    /// Azure would run the map, but it needs something that Millrace lacks.
    #[error("{0}")]
    Unsupported(Fault),
    #[error("the content is not valid XML: {0}")]
    Content(String),
    #[error("the output is too large")]
    TooLarge,
    #[error("its variables need too much memory")]
    OutOfMemory,
    #[error("nobody waits for the result")]
    Abandoned,
}

/// Boxed, so that results stay small on the path where nothing goes wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault(Box<(String, Option<String>)>);

type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub fn new(reason: impl Into<String>) -> Self {
        Self::Map(Fault(Box::new((reason.into(), None))))
    }

    fn unsupported(reason: impl Into<String>) -> Self {
        Self::Unsupported(Fault(Box::new((reason.into(), None))))
    }

    /// The first place that is given is the innermost, and stays.
    fn at(mut self, file: &str, line: u32) -> Self {
        if let Self::Map(fault) | Self::Unsupported(fault) = &mut self {
            fault.0.1.get_or_insert_with(|| format!("{file}, line {line}"));
        }
        self
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &*self.0 {
            (reason, Some(place)) => write!(formatter, "{reason} ({place})"),
            (reason, None) => formatter.write_str(reason),
        }
    }
}

impl From<xpath::Error> for Error {
    fn from(error: xpath::Error) -> Self {
        Self::new(error.0)
    }
}

/// Returns from the function with an [`Error::Map`] whose reason is formatted from the arguments.
macro_rules! fail {
    ($($reason:tt)*) => {
        return Err($crate::Error::new(format!($($reason)*)))
    };
}
use fail;

/// Why a stylesheet, or a document that one reads, is not well-formed.
pub fn check_xml(text: &str) -> std::result::Result<(), String> {
    parse_xml(text, &|_| false).map(drop)
}

/// A tree that is this reader's alone, without the blank text of the elements that `strips` picks.
fn parse_xml(text: &str, strips: &dyn Fn(&Name) -> bool) -> std::result::Result<Arc<Tree>, String> {
    Tree::read_stripped(text, ReadOptions::default(), strips).map(Arc::new).map_err(malformed)
}

/// The tree that a document shares with its other readers.
fn tree_of(document: &Document) -> std::result::Result<Arc<Tree>, String> {
    document.tree(ReadOptions::default()).map_err(malformed)
}

fn malformed(error: XmlError) -> String {
    format!("{:.160}", error.to_string())
}
