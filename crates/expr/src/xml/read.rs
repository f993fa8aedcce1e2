//! From text to [`Node`]s.

use uppsala::{Document, NodeId, NodeKind, QName};

use super::{Doctype, Element, Node};
use crate::Error;
use crate::error::{Result, fail, shortened};
use crate::value::MAX_DOCUMENT_PARTS;

const MAX_PARSER_MESSAGE: usize = 160;

/// Refuses XML whose tree would take gigabytes, before any parser sees it.
pub fn check_xml_size(text: &str) -> Result<()> {
    if text.len() > MAX_DOCUMENT_PARTS && text.bytes().filter(|byte| *byte == b'<').count() > MAX_DOCUMENT_PARTS {
        fail!("the XML has more than {MAX_DOCUMENT_PARTS} tags");
    }
    Ok(())
}

/// Parses, and drops the blank text between elements unless `xml:space` keeps it.
pub(super) fn parse(text: &str) -> Result<Document<'_>> {
    check_xml_size(text)?;
    let text = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    let mut document = uppsala::parse(text).map_err(|error| {
        Error::new(format!("the XML is not valid: {}", shortened(&error.to_string(), MAX_PARSER_MESSAGE)))
    })?;
    let mut blanks = Vec::new();
    find_blanks(&document, document.root(), false, &mut blanks);
    blanks.into_iter().for_each(|id| document.detach(id));
    Ok(document)
}

fn find_blanks(document: &Document, id: NodeId, keeps_space: bool, blanks: &mut Vec<NodeId>) {
    let mut keeps_space = keeps_space;
    match document.node_kind(id) {
        Some(NodeKind::Text(text)) if !keeps_space && text.trim_ascii().is_empty() => blanks.push(id),
        Some(NodeKind::Element(element)) => {
            let space = element.attributes.iter().find(|attribute| attribute.name.prefixed_name() == "xml:space");
            keeps_space = space.map_or(keeps_space, |space| space.value == "preserve");
        }
        _ => {}
    }
    document.children_iter(id).for_each(|child| find_blanks(document, child, keeps_space, blanks));
}

/// The top level of a document.
pub(super) fn nodes(document: &Document) -> Vec<Node> {
    let declaration = document.xml_declaration.as_ref().map(|declaration| {
        let mut data = format!("version=\"{}\"", declaration.version);
        data.extend(declaration.encoding.as_ref().map(|encoding| format!(" encoding=\"{encoding}\"")));
        data.extend(declaration.standalone.map(|yes| if yes { " standalone=\"yes\"" } else { " standalone=\"no\"" }));
        Node::Instruction { target: "xml".to_owned(), data }
    });
    let mut nodes = Vec::from_iter(declaration);
    nodes.extend(document.children_iter(document.root()).filter_map(|id| node(document, id)));
    if let Some(doctype) = document.doctype.as_deref().and_then(Doctype::read) {
        let root = nodes.iter().position(|node| matches!(node, Node::Element(_)));
        nodes.insert(root.unwrap_or(0), Node::Doctype(Box::new(doctype)));
    }
    nodes
}

/// A node that can stand alone: it declares the namespaces that it used to inherit.
pub(super) fn node(document: &Document, id: NodeId) -> Option<Node> {
    Reader { document, namespaces: Vec::new() }.node(id)
}

struct Reader<'d, 'a> {
    document: &'d Document<'a>,
    /// The prefixes and URIs declared around the node being read, outermost first.
    namespaces: Vec<(&'d str, &'d str)>,
}

impl<'d> Reader<'d, '_> {
    fn node(&mut self, id: NodeId) -> Option<Node> {
        Some(match self.document.node_kind(id)? {
            NodeKind::Element(element) => Node::Element(self.element(id, element)),
            NodeKind::Text(text) => Node::Text(text.to_string()),
            NodeKind::CData(text) => Node::CData(text.to_string()),
            NodeKind::Comment(text) => Node::Comment(text.to_string()),
            NodeKind::ProcessingInstruction(instruction) => Node::Instruction {
                target: instruction.target.to_string(),
                data: instruction.data.as_deref().unwrap_or_default().to_owned(),
            },
            NodeKind::Document | NodeKind::Attribute(..) => return None,
        })
    }

    fn element(&mut self, id: NodeId, element: &'d uppsala::Element) -> Element {
        let document = self.document;
        let source = document.node_source(id).unwrap_or_default();
        let outer = self.namespaces.len();
        let mut attributes: Vec<_> =
            element.namespace_declarations.iter().map(|(prefix, uri)| self.declare(prefix, uri)).collect();
        attributes
            .extend(element.attributes.iter().map(|it| (it.name.prefixed_name().into_owned(), it.value.to_string())));
        if !element.namespace_declarations.is_empty() && !element.attributes.is_empty() {
            restore_order(&mut attributes, source);
        }
        let prefixed = element.attributes.iter().map(|attribute| &attribute.name).filter(|name| name.prefix.is_some());
        attributes.extend(prefixed.chain([&element.name]).filter_map(|name| self.declare_if_inherited(name)));
        let children = document.children_iter(id).filter_map(|child| self.node(child)).collect();
        self.namespaces.truncate(outer);
        let children = (!source.ends_with("/>")).then_some(children);
        Element { name: element.name.prefixed_name().into_owned(), attributes, children }
    }

    fn declare(&mut self, prefix: &'d str, uri: &'d str) -> (String, String) {
        self.namespaces.push((prefix, uri));
        (if prefix.is_empty() { "xmlns".to_owned() } else { format!("xmlns:{prefix}") }, uri.to_owned())
    }

    fn declare_if_inherited(&mut self, name: &'d QName) -> Option<(String, String)> {
        let (prefix, uri) = (name.prefix.as_deref().unwrap_or_default(), name.namespace_uri.as_deref()?);
        let is_known = prefix == "xml" || self.namespaces.iter().any(|(declared, _)| *declared == prefix);
        (!is_known).then(|| self.declare(prefix, uri))
    }
}

/// The parser keeps namespace declarations apart from other attributes, so their order is read from the start tag.
fn restore_order(attributes: &mut [(String, String)], mut source: &str) {
    let mut positions = foldhash::HashMap::default();
    while positions.len() < attributes.len()
        && let Some((before, after)) = source.split_once('=')
        && let Some(quote) = after.trim_start().chars().next()
    {
        positions.insert(before.split_whitespace().next_back().unwrap_or_default(), positions.len());
        source = after.splitn(3, quote).nth(2).unwrap_or_default();
    }
    attributes.sort_by_key(|(name, _)| positions.get(name.as_str()).copied());
}
