//! A document as XPath sees it: its nodes in document order, so that most axes are ranges.

use std::borrow::Cow;
use std::iter::{once, successors};

use foldhash::HashSet;
use uppsala::{Document, NodeId, NodeKind, QName};

use super::syntax::Axis;

pub(super) const ROOT: usize = 0;
pub(super) const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

pub(super) struct Tree<'a>(Vec<Node<'a>>);

pub(super) struct Node<'a> {
    pub kind: Kind,
    pub prefix: &'a str,
    pub local_name: &'a str,
    pub namespace: &'a str,
    /// Empty for the root and for elements, whose text is that of their descendants.
    pub text: Cow<'a, str>,
    parent: Option<usize>,
    /// The first node that is neither this one nor inside it.
    end: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Root,
    Element(NodeId),
    Attribute,
    Namespace,
    Text,
    Comment,
    Instruction,
}

impl<'a> std::ops::Index<usize> for Tree<'a> {
    type Output = Node<'a>;

    fn index(&self, node: usize) -> &Node<'a> {
        &self.0[node]
    }
}

impl<'a> Tree<'a> {
    pub fn of(document: &'a Document) -> Self {
        let mut tree = Self(Vec::new());
        tree.push(Kind::Root, None, "", "");
        tree.push(Kind::Namespace, Some(ROOT), "xml", XML_NAMESPACE);
        tree.add_children(document, document.root(), ROOT);
        tree
    }

    fn add_children(&mut self, document: &'a Document, id: NodeId, parent: usize) {
        for child in document.children_iter(id) {
            match document.node_kind(child) {
                Some(NodeKind::Element(element)) => {
                    let node = self.push_named(Kind::Element(child), parent, &element.name, "");
                    for (prefix, uri) in &element.namespace_declarations {
                        self.push(Kind::Namespace, Some(node), prefix, uri);
                    }
                    for attribute in &element.attributes {
                        self.push_named(Kind::Attribute, node, &attribute.name, &attribute.value);
                    }
                    self.add_children(document, child, node);
                }
                Some(NodeKind::Text(text) | NodeKind::CData(text)) => match self.0.last_mut() {
                    Some(last) if last.kind == Kind::Text && last.parent == Some(parent) => {
                        last.text.to_mut().push_str(text)
                    }
                    _ => _ = self.push(Kind::Text, Some(parent), "", text),
                },
                Some(NodeKind::Comment(text)) => _ = self.push(Kind::Comment, Some(parent), "", text),
                Some(NodeKind::ProcessingInstruction(it)) => {
                    self.push(Kind::Instruction, Some(parent), &it.target, it.data.as_deref().unwrap_or_default());
                }
                _ => {}
            }
        }
        self.0[parent].end = self.0.len();
    }

    fn push(&mut self, kind: Kind, parent: Option<usize>, local_name: &'a str, text: &'a str) -> usize {
        let node = self.0.len();
        self.0.push(Node { kind, prefix: "", local_name, namespace: "", text: text.into(), parent, end: node + 1 });
        node
    }

    fn push_named(&mut self, kind: Kind, parent: usize, name: &'a QName, text: &'a str) -> usize {
        let node = self.push(kind, Some(parent), &name.local_name, text);
        self.0[node].prefix = name.prefix.as_deref().unwrap_or_default();
        self.0[node].namespace = name.namespace_uri.as_deref().unwrap_or_default();
        node
    }

    /// The pieces of a node's string-value.
    pub fn texts(&self, node: usize) -> impl Iterator<Item = &str> {
        let inner = self.0[node + 1..self[node].end].iter();
        once(&*self[node].text).chain(inner.map(|inner| if inner.kind == Kind::Text { &*inner.text } else { "" }))
    }

    /// The nodes on an axis, nearest first.
    pub fn along(&self, axis: Axis, node: usize) -> Box<dyn Iterator<Item = usize> + '_> {
        let is_content = |node: &usize| !matches!(self[*node].kind, Kind::Attribute | Kind::Namespace);
        let has_kind = |kind| move |node: &usize| self[*node].kind == kind;
        let ancestors = successors(self[node].parent, |&node| self[node].parent);
        let descendants = (node + 1..self[node].end).filter(is_content);
        let parent = self[node].parent.filter(|_| is_content(&node));
        match axis {
            Axis::Itself => Box::new(once(node)),
            Axis::Parent => Box::new(ancestors.take(1)),
            Axis::Ancestor => Box::new(ancestors),
            Axis::AncestorOrSelf => Box::new(once(node).chain(ancestors)),
            Axis::Child => Box::new(self.members(node, node + 1).filter(is_content)),
            Axis::Descendant => Box::new(descendants),
            Axis::DescendantOrSelf => Box::new(once(node).chain(descendants)),
            Axis::FollowingSibling => {
                Box::new(parent.into_iter().flat_map(move |parent| self.members(parent, self[node].end)))
            }
            Axis::PrecedingSibling => {
                let before = (parent.map_or(node, |parent| parent + 1)..node).rev();
                Box::new(before.filter(move |&other| self[other].parent == parent).filter(is_content))
            }
            Axis::Following => Box::new((self[node].end..self.0.len()).filter(is_content)),
            Axis::Preceding => {
                Box::new((0..node).rev().filter(move |&other| self[other].end <= node).filter(is_content))
            }
            Axis::Attribute => Box::new(self.tag(node).filter(has_kind(Kind::Attribute))),
            Axis::Namespace => {
                let mut prefixes = HashSet::default();
                let holders = once(node).chain(ancestors).filter(move |_| matches!(self[node].kind, Kind::Element(_)));
                let declared = holders.flat_map(|holder| self.tag(holder)).filter(has_kind(Kind::Namespace));
                Box::new(declared.filter(move |&it| prefixes.insert(self[it].local_name) && !self[it].text.is_empty()))
            }
        }
    }

    /// The nodes directly in `parent`, from `first` on.
    fn members(&self, parent: usize, first: usize) -> impl Iterator<Item = usize> {
        successors(Some(first), |&node| Some(self.0.get(node)?.end)).take_while(move |&node| node < self[parent].end)
    }

    /// An element's namespace declarations and attributes.
    fn tag(&self, node: usize) -> impl Iterator<Item = usize> {
        self.members(node, node + 1)
            .take_while(|&member| matches!(self[member].kind, Kind::Attribute | Kind::Namespace))
    }
}
