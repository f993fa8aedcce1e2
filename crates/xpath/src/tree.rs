//! A document as XPath sees it: its nodes in document order, so that most axes are ranges.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arcstr::ArcStr;
use uppsala::NodeId;

use crate::{Axis, Text};

pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// A part that a name lacks is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Name {
    pub prefix: String,
    pub local: String,
    pub namespace: String,
}

static NO_NAME: Name = Name { prefix: String::new(), local: String::new(), namespace: String::new() };

impl Name {
    pub fn new(prefix: &str, local: &str, namespace: &str) -> Arc<Self> {
        Arc::new(Self { prefix: prefix.to_owned(), local: local.to_owned(), namespace: namespace.to_owned() })
    }

    pub fn is(&self, namespace: &str, local: &str) -> bool {
        self.local == local && self.namespace == namespace
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.prefix.is_empty() {
            write!(formatter, "{}:", self.prefix)?;
        }
        formatter.write_str(&self.local)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Root,
    Element,
    Attribute,
    /// Its local name is the prefix, and its text the URI.
    Namespace,
    Text,
    Comment,
    Instruction,
}

pub(crate) struct Tree {
    /// Orders the nodes of different trees.
    pub number: usize,
    pub records: Vec<Record>,
    /// All the text nodes, end to end, so that an element's text is a slice.
    pub content: ArcStr,
    /// The text of every other node.
    pub values: ArcStr,
    pub parsed: Parsed,
}

/// What only a tree that was read from a document has.
#[derive(Default)]
pub(crate) struct Parsed {
    /// The record of each element, in order.
    pub origins: Vec<(u32, NodeId)>,
    /// The records of the elements that have an ID.
    pub ids: foldhash::HashMap<String, u32>,
    pub unparsed_entities: Vec<(String, String)>,
}

pub(crate) struct Record {
    pub kind: Kind,
    pub is_marked: bool,
    pub name: Option<Arc<Name>>,
    pub text: Range<u32>,
    pub parent: u32,
    /// The first record that is neither this one nor inside it.
    pub end: u32,
}

impl Record {
    pub fn name(&self) -> &Name {
        self.name.as_deref().unwrap_or(&NO_NAME)
    }

    /// Whether it belongs to its parent's start tag, rather than being its child.
    pub fn is_in_tag(&self) -> bool {
        matches!(self.kind, Kind::Attribute | Kind::Namespace)
    }

    pub fn text_range(&self) -> Range<usize> {
        self.text.start as usize..self.text.end as usize
    }
}

/// It keeps its tree alive. Nodes compare in document order.
#[derive(Clone)]
pub struct Node {
    pub(crate) tree: Rc<Tree>,
    pub(crate) index: u32,
    /// For a namespace node, the record of its declaration, and `index` is then its element's. Otherwise 0.
    pub(crate) declaration: u32,
}

/// The number of a node's tree, and its place there.
pub type NodeKey = (usize, u32, u32);

/// A step of a walk through a node and all that is inside it.
pub enum Edge {
    Open(Node),
    /// Only an element is closed.
    Close(Node),
}

impl Node {
    pub(crate) fn at(&self, index: u32) -> Self {
        Self { tree: self.tree.clone(), index, declaration: 0 }
    }

    pub(crate) fn record(&self) -> &Record {
        &self.tree.records[if self.declaration == 0 { self.index } else { self.declaration } as usize]
    }

    /// Different for each node of the trees that are in use together.
    pub fn id(&self) -> NodeKey {
        (self.tree.number, self.index, self.declaration)
    }

    pub fn kind(&self) -> Kind {
        self.record().kind
    }

    pub fn name(&self) -> &Name {
        self.record().name()
    }

    pub fn shared_name(&self) -> Arc<Name> {
        self.record().name.clone().unwrap_or_default()
    }

    /// Text that is to be written without escaping, or an element that has an end tag even when it is empty.
    pub fn is_marked(&self) -> bool {
        self.record().is_marked
    }

    fn buffer(&self) -> &ArcStr {
        if matches!(self.kind(), Kind::Root | Kind::Element | Kind::Text) {
            &self.tree.content
        } else {
            &self.tree.values
        }
    }

    /// The string-value.
    pub fn as_str(&self) -> &str {
        &self.buffer()[self.record().text_range()]
    }

    pub fn text(&self) -> Text {
        self.buffer().substr(self.record().text_range())
    }

    pub fn root(&self) -> Self {
        self.at(0)
    }

    pub fn parent(&self) -> Option<Self> {
        self.along(Axis::Parent).next()
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.along(Axis::Child)
    }

    pub fn attribute(&self, namespace: &str, local: &str) -> Option<Self> {
        self.along(Axis::Attribute).find(|attribute| attribute.name().is(namespace, local))
    }

    /// The attribute in the `xml` namespace that holds here, such as `lang` or `space`.
    pub fn inherited(&self, local: &str) -> Option<Self> {
        self.along(Axis::AncestorOrSelf).find_map(|holder| holder.attribute(XML_NAMESPACE, local))
    }

    /// The element in the parsed document that this one was made from.
    pub fn origin(&self) -> Option<NodeId> {
        let origins = &self.tree.parsed.origins;
        origins.binary_search_by_key(&self.index, |(index, _)| *index).ok().map(|found| origins[found].1)
    }

    pub(crate) fn element_with_id(&self, id: &str) -> Option<Self> {
        self.tree.parsed.ids.get(id).map(|&index| self.at(index))
    }

    pub fn unparsed_entity_uri(&self, name: &str) -> Option<&str> {
        self.tree.parsed.unparsed_entities.iter().find(|(known, _)| known == name).map(|(_, uri)| uri.as_str())
    }

    /// Roughly the memory that its tree takes.
    pub fn tree_size(&self) -> usize {
        self.tree.content.len() + self.tree.values.len() + size_of_val(self.tree.records.as_slice())
    }

    /// This node and its descendants, without recursion: a tree that a map builds may be of any depth.
    pub fn walk(&self) -> impl Iterator<Item = Edge> {
        let mut nodes = self.along(Axis::DescendantOrSelf).peekable();
        let mut open: Vec<Self> = Vec::new();
        std::iter::from_fn(move || {
            let is_over = |element: &mut Self| nodes.peek().is_none_or(|next| next.index >= element.record().end);
            if let Some(element) = open.pop_if(is_over) {
                return Some(Edge::Close(element));
            }
            let node = nodes.next()?;
            if node.kind() == Kind::Element {
                open.push(node.clone());
            }
            Some(Edge::Open(node))
        })
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id().cmp(&other.id())
    }
}
