//! A compiled stylesheet. Variables are numbered: `2n` is the global `n`, and `2n + 1` the frame's slot `n`.

use std::sync::Arc;

use foldhash::HashMap;
use xpath::{Expr, Pattern, QName};

use super::decimal::Symbols;
use super::output::Options;
use crate::{Error, Result, fail};

/// An expanded name: `local`, or `{namespace}local`.
pub type Key = String;

#[derive(Debug, Default)]
pub struct Stylesheet {
    /// The name of each module in the library.
    pub(super) files: Vec<String>,
    pub(super) templates: Vec<Template>,
    /// The template for each name that is called, by the number that calls use.
    pub(super) named: Vec<usize>,
    /// The rules of each mode, the one that wins first. Mode 0 has no name.
    pub(super) modes: Vec<Vec<Rule>>,
    pub(super) globals: Vec<Global>,
    pub(super) keys: HashMap<Key, Vec<KeyDefinition>>,
    pub(super) attribute_sets: HashMap<Key, Vec<AttributeSet>>,
    pub(super) decimal_formats: HashMap<Key, Symbols>,
    /// The one that wins first.
    pub(super) spaces: Vec<Space>,
    pub(super) calls: Vec<CallSite>,
    pub(super) output: Options,
}

#[derive(Debug, Clone, Copy)]
pub struct SourceLine {
    pub file: usize,
    pub line: u32,
}

/// The prefixes in scope on an element of the stylesheet, with their URIs.
#[derive(Debug, Clone, Default)]
pub struct Prefixes(pub Arc<[(String, String)]>);

#[derive(Debug)]
pub struct Template {
    pub parameters: Vec<Binding>,
    pub body: Body,
    /// Those of the modules that its own imports, which `xsl:apply-imports` chooses from.
    pub imported: std::ops::Range<usize>,
}

#[derive(Debug)]
pub struct Rule {
    pub pattern: Pattern,
    pub precedence: usize,
    pub priority: f64,
    pub template: usize,
}

#[derive(Debug)]
pub struct Global {
    pub binding: Binding,
    pub is_parameter: bool,
    pub place: SourceLine,
}

#[derive(Debug)]
pub struct KeyDefinition {
    pub patterns: Vec<Pattern>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct AttributeSet {
    pub uses: Vec<Key>,
    pub body: Body,
}

/// One name of an `xsl:strip-space` or `xsl:preserve-space`. A part that is absent matches any.
#[derive(Debug)]
pub struct Space {
    pub namespace: Option<String>,
    pub local: Option<String>,
    pub precedence: usize,
    pub strips: bool,
}

/// A call of a function that is not XPath's own.
#[derive(Debug)]
pub struct CallSite {
    /// An error is kept for when the call is made, where the map may test for the function first.
    pub function: Result<Function>,
    pub prefixes: Prefixes,
    pub file: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Current,
    Document,
    ElementAvailable,
    FormatNumber,
    IsAvailable,
    GenerateId,
    Key,
    Microsoft(Microsoft),
    NodeSet,
    ObjectType,
    SystemProperty,
    UnparsedEntityUri,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Microsoft {
    /// Also `format-time()`, which is the same in .NET.
    FormatDate,
    LocalName,
    NamespaceUri,
    Number,
    StringCompare,
    Utc,
}

#[derive(Debug)]
pub struct Binding {
    pub name: Key,
    pub value: Source,
}

#[derive(Debug)]
pub enum Source {
    Select(Expr),
    Content(Body),
}

/// An attribute value template, as the pieces to join.
pub type Pieces = Vec<Expr>;
pub type Body = Vec<(SourceLine, Instruction)>;

#[derive(Debug)]
pub enum Instruction {
    ApplyImports,
    ApplyTemplates {
        select: Option<Expr>,
        mode: usize,
        sorts: Vec<Sort>,
        arguments: Vec<Binding>,
    },
    Attribute {
        name: ComputedName,
        body: Body,
    },
    CallTemplate {
        name: usize,
        arguments: Vec<Binding>,
    },
    /// The first branch whose test holds or is absent.
    Choose(Vec<(Option<Expr>, Body)>),
    Comment(Body),
    Copy {
        sets: Vec<Key>,
        body: Body,
    },
    CopyOf(Expr),
    Element {
        name: ComputedName,
        sets: Vec<Key>,
        body: Body,
    },
    /// One that Millrace lacks, which is an error only if it is reached.
    Fail(Error),
    ForEach {
        select: Expr,
        sorts: Vec<Sort>,
        body: Body,
    },
    Literal(Box<Literal>),
    Number(Box<Numbering>),
    /// A processing instruction.
    Directive {
        name: Pieces,
        body: Body,
    },
    /// An `xsl:message` that ends the transform. Others have nowhere to go.
    Terminate(Body),
    Text {
        value: Expr,
        is_unescaped: bool,
    },
    /// It takes the frame's next slot, until the end of the body that it is in.
    Variable(Source),
}

#[derive(Debug)]
pub struct Literal {
    pub name: Arc<QName>,
    pub namespaces: Vec<(String, String)>,
    pub sets: Vec<Key>,
    pub attributes: Vec<(Arc<QName>, Pieces)>,
    pub body: Body,
}

#[derive(Debug)]
pub struct ComputedName {
    pub name: Pieces,
    pub namespace: Option<Pieces>,
    pub prefixes: Prefixes,
}

#[derive(Debug)]
pub struct Sort {
    pub select: Expr,
    pub data_type: Pieces,
    pub order: Pieces,
    pub case_order: Pieces,
    pub language: Pieces,
}

#[derive(Debug)]
pub struct Numbering {
    pub value: Option<Expr>,
    pub level: Level,
    pub count: Option<Vec<Pattern>>,
    pub from: Option<Vec<Pattern>>,
    /// Whether a node's number may differ from one time to the next.
    pub reads_variables: bool,
    pub format: Pieces,
    pub letter_value: Pieces,
    pub grouping_separator: Pieces,
    pub grouping_size: Pieces,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Single,
    Multiple,
    Any,
}

pub fn key(namespace: &str, local: &str) -> Key {
    if namespace.is_empty() { local.to_owned() } else { format!("{{{namespace}}}{local}") }
}

/// The prefix, which may be empty, and the local part.
pub fn split_name(name: &str) -> Result<(&str, &str)> {
    match name.trim().split_once(':') {
        None if xpath::is_name(name.trim()) => Ok(("", name.trim())),
        Some((prefix, local)) if xpath::is_name(prefix) && xpath::is_name(local) => Ok((prefix, local)),
        _ => fail!("'{name:.40}' is not a valid XML name"),
    }
}

impl Prefixes {
    /// The empty prefix gives the default namespace.
    pub fn uri(&self, prefix: &str) -> Result<&str> {
        match self.0.iter().find(|(known, _)| known == prefix) {
            Some((_, uri)) => Ok(uri),
            None if prefix.is_empty() => Ok(""),
            None => fail!("the prefix '{prefix:.40}' is not declared"),
        }
    }

    /// The namespace and the local part. A name without a prefix is in no namespace.
    pub fn expand<'a>(&'a self, name: &'a str) -> Result<(&'a str, &'a str)> {
        let (prefix, local) = split_name(name)?;
        Ok((if prefix.is_empty() { "" } else { self.uri(prefix)? }, local))
    }

    pub fn key(&self, name: &str) -> Result<Key> {
        self.expand(name).map(|(namespace, local)| key(namespace, local))
    }
}
