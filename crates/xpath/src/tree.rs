//! A document as XPath sees it: its nodes in document order, so that most axes are ranges.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arcstr::ArcStr;

use crate::name::NO_NAME;
use crate::reader::Traits;
use crate::{Axis, Doctype, Element, QName, Text, XML_NAMESPACE};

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

/// A document that was read or built. It never changes, so threads can share it.
pub struct Tree {
    pub(crate) records: Vec<Record>,
    /// All the text nodes, end to end, so that an element's text is a slice.
    pub(crate) content: ArcStr,
    /// The text of every other node.
    pub(crate) values: ArcStr,
    pub(crate) parsed: Parsed,
}

/// What only a tree that was read from a document has.
#[derive(Default)]
pub(crate) struct Parsed {
    pub declaration: Option<Vec<(&'static str, String)>>,
    pub doctype: Option<Box<Doctype>>,
    /// By their parents, and then in order.
    pub sections: Vec<Section>,
    /// The records of the elements that have an ID.
    pub ids: foldhash::HashMap<String, u32>,
    pub traits: Traits,
    /// Roughly the memory that these and the tree's names take.
    pub bytes: usize,
}

/// A CDATA section, which XPath sees only as part of a text node.
pub(crate) struct Section {
    pub parent: u32,
    /// The text node that holds it. For an empty one with no text beside it, the record that comes next.
    pub record: u32,
    pub text: Range<usize>,
}

pub(crate) struct Record {
    pub kind: Kind,
    pub is_marked: bool,
    /// Whether the document has an end tag for this element.
    pub has_end_tag: bool,
    /// Whether this attribute comes from the DTD.
    pub is_default: bool,
    pub name: Option<Arc<QName>>,
    pub text: Range<u32>,
    pub parent: u32,
    /// The first record that is neither this one nor inside it.
    pub end: u32,
    /// Where this element starts in the document's text.
    pub offset: u32,
}

impl Tree {
    /// Gives the root node. Trees that are used together need different numbers, which also put them in order.
    pub fn root(self: Arc<Self>, number: usize) -> Node {
        Node { numbered: Rc::new((number, self)), index: 0, declaration: 0 }
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        self.content.len() + self.values.len() + size_of_val(self.records.as_slice()) + self.parsed.bytes
    }

    pub(crate) fn get(&self, index: u32) -> &Record {
        &self.records[index as usize]
    }

    pub(crate) fn text(&self, record: &Record) -> &str {
        &self.buffer(record)[record.text_range()]
    }

    fn buffer(&self, record: &Record) -> &ArcStr {
        if matches!(record.kind, Kind::Root | Kind::Element | Kind::Text) { &self.content } else { &self.values }
    }
}

impl Record {
    pub fn name(&self) -> &QName {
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

/// A node, which keeps its tree alive. Nodes compare in document order.
#[derive(Clone)]
pub struct Node {
    /// The tree and its number. The `Rc` spares each step an atomic count that other threads contend for.
    pub(crate) numbered: Rc<(usize, Arc<Tree>)>,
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
        Self { numbered: self.numbered.clone(), index, declaration: 0 }
    }

    pub fn tree(&self) -> &Tree {
        &self.numbered.1
    }

    pub(crate) fn record(&self) -> &Record {
        self.tree().get(if self.declaration == 0 { self.index } else { self.declaration })
    }

    /// Different for each node of the trees that are in use together.
    pub fn id(&self) -> NodeKey {
        (self.numbered.0, self.index, self.declaration)
    }

    pub fn kind(&self) -> Kind {
        self.record().kind
    }

    pub fn name(&self) -> &QName {
        self.record().name()
    }

    pub fn shared_name(&self) -> Arc<QName> {
        self.record().name.clone().unwrap_or_default()
    }

    /// Text that is to be written without escaping, or an element that has an end tag even when it is empty.
    pub fn is_marked(&self) -> bool {
        self.record().is_marked
    }

    /// The string-value.
    pub fn as_str(&self) -> &str {
        self.tree().text(self.record())
    }

    pub fn text(&self) -> Text {
        self.tree().buffer(self.record()).substr(self.record().text_range())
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

    /// An element or the root, as its document has it.
    pub fn as_element(&self) -> Option<Element<'_>> {
        matches!(self.kind(), Kind::Root | Kind::Element).then(|| Element { tree: self.tree(), index: self.index })
    }

    pub(crate) fn element_with_id(&self, id: &str) -> Option<Self> {
        self.tree().parsed.ids.get(id).map(|&index| self.at(index))
    }

    pub fn unparsed_entity_uri(&self, name: &str) -> Option<&str> {
        self.tree()
            .parsed
            .doctype
            .as_ref()?
            .unparsed_entities
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, uri)| uri.as_str())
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
