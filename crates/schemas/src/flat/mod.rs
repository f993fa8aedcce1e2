//! Flat files, as BizTalk's annotations on a schema describe them.

mod decode;
mod delimiter;
mod encode;
mod field;
mod layout;
mod line_ends;
mod mismatch;
mod notes;
mod render;
mod rivals;
mod scan;

use std::sync::Arc;

use encoding_rs::Encoding;

use self::delimiter::Delimiter;
use self::field::Field;
use crate::DateFormats;
use crate::xml::Name;

type NodeId = usize;
type Case = fn(&str) -> String;

/// A schema's records and fields, ready to decode and encode with.
pub struct FlatFile {
    /// A tree, each node after its children.
    nodes: Vec<Node>,
    encoding: &'static Encoding,
    counts_bytes: bool,
    allows_early_termination: bool,
    suppresses_empty_nodes: bool,
    generates_empty_nodes: bool,
    case: Option<Case>,
    dates: DateFormats,
}

#[derive(Debug, Clone, Copy)]
pub struct FlatFileOptions {
    /// Whether a required field that the XML lacks is written as empty. By default the schema says.
    pub generates_empty_nodes: Option<bool>,
    /// Whether CRLF and CR in the XML's text read as LF.
    pub normalizes: bool,
}

struct Node {
    /// Empty for a group.
    name: Name,
    min: usize,
    max: usize,
    kind: Kind,
    /// The delimiters that end it: those of every record around it.
    stops: Arc<[Delimiter]>,
    /// For a last field, which takes in its own record's surplus delimiters: those that end it all the same.
    outer_stops: Option<Arc<[Delimiter]>>,
    /// Whether its record could go on without another one of it.
    is_avoidable: bool,
    /// Whether it takes up its place in the file even when the XML lacks it.
    holds_place: bool,
    /// The fields and records that it can start with: itself, unless it is a group.
    firsts: Vec<NodeId>,
    /// Records that may come in its stead, and have the better claim if their tag is there.
    rivals: Vec<NodeId>,
}

enum Kind {
    Field(Field),
    Record(Record),
    Sequence(Vec<NodeId>),
    Choice(Vec<NodeId>),
}

struct Record {
    /// Empty for none.
    tag: String,
    /// Where a positional record has its tag. A delimited one has no such place.
    tag_offset: Option<usize>,
    delimiter: Option<Delimiter>,
    /// Stands between the occurrences of one child.
    repeating_delimiter: Option<Delimiter>,
    order: Order,
    escape: Option<char>,
    keeps_empty: bool,
    suppresses_trailing: bool,
    /// Whether it only gathers what, in the file, are its parent's own parts, such as lines.
    is_wrapper: bool,
    children: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Prefix,
    Infix,
    Postfix,
}

impl Default for FlatFileOptions {
    fn default() -> Self {
        Self { generates_empty_nodes: None, normalizes: true }
    }
}

impl FlatFile {
    fn root(&self) -> NodeId {
        self.nodes.len() - 1
    }

    /// How many positions a character takes.
    fn width(&self, character: char) -> usize {
        if self.counts_bytes { crate::text::width(character, self.encoding).unwrap_or(1) } else { 1 }
    }
}

impl Node {
    fn record(&self) -> Option<&Record> {
        if let Kind::Record(record) = &self.kind { Some(record) } else { None }
    }

    fn tag(&self) -> &str {
        self.record().map_or("", |record| &record.tag)
    }

    fn is_attribute(&self) -> bool {
        matches!(&self.kind, Kind::Field(field) if field.is_attribute)
    }

    fn describe(&self) -> String {
        format!("the {} {}", if self.record().is_some() { "record" } else { "field" }, self.name)
    }
}

impl Record {
    fn is_positional(&self) -> bool {
        self.tag_offset.is_some()
    }

    /// The delimiter before a child. A postfix record is read and written as an infix one with a `terminator`.
    fn lead(&self, is_first: bool, is_repeat: bool) -> Option<&Delimiter> {
        let own = self.delimiter.as_ref().filter(|_| !is_first || self.order == Order::Prefix);
        self.repeating_delimiter.as_ref().filter(|_| is_repeat).or(own)
    }

    fn terminator(&self) -> Option<&Delimiter> {
        self.delimiter.as_ref().filter(|_| self.order == Order::Postfix)
    }
}
