//! From a parsed document to a tree.

use std::sync::Arc;

use foldhash::HashMap;
use uppsala::{Document, NodeId, NodeKind};

use crate::dtd::Dtd;
use crate::{Builder, Kind, Name, XML_NAMESPACE};

impl Builder {
    /// Blank text is dropped from the elements that `strips` picks, unless `xml:space` keeps it.
    pub fn read(document: &Document, strips: &dyn Fn(&Name) -> bool) -> Self {
        let dtd = Dtd::read(document.doctype.as_deref().unwrap_or_default());
        let mut reader = Reader { document, dtd: &dtd, strips, names: HashMap::default(), builder: Self::default() };
        reader.children(document.root(), true, false);
        let mut builder = reader.builder;
        builder.parsed.unparsed_entities = dtd.unparsed_entities;
        builder
    }
}

struct Reader<'d> {
    document: &'d Document<'d>,
    dtd: &'d Dtd<'d>,
    strips: &'d dyn Fn(&Name) -> bool,
    names: HashMap<[&'d str; 3], Arc<Name>>,
    builder: Builder,
}

impl<'d> Reader<'d> {
    fn children(&mut self, parent: NodeId, drops_blanks: bool, keeps_space: bool) {
        let document = self.document;
        // Text and the CDATA sections beside it are one node, which is blank only if they all are.
        let mut text = String::new();
        for child in document.children_iter(parent).map(Some).chain([None]) {
            let kind = child.and_then(|child| document.node_kind(child));
            if let Some(NodeKind::Text(piece) | NodeKind::CData(piece)) = kind {
                text.push_str(piece);
                continue;
            }
            if !(if drops_blanks { text.trim_ascii() } else { &text }).is_empty() {
                self.builder.text(&text, false);
            }
            text.clear();
            match (child, kind) {
                (Some(id), Some(NodeKind::Element(element))) => self.element(id, element, keeps_space),
                (_, Some(NodeKind::Comment(text))) => self.builder.comment(text),
                (_, Some(NodeKind::ProcessingInstruction(it))) => {
                    self.builder.instruction(&it.target, it.data.as_deref().unwrap_or_default());
                }
                _ => {}
            }
        }
    }

    fn element(&mut self, id: NodeId, element: &'d uppsala::Element, mut keeps_space: bool) {
        let name = self.name(&element.name);
        let is_stripped = (self.strips)(&name);
        let index = self.builder.open_parsed(name, id);
        for (prefix, uri) in &element.namespace_declarations {
            self.builder.push_declaration(prefix, uri);
        }
        for attribute in &element.attributes {
            let name = self.name(&attribute.name);
            if name.is(XML_NAMESPACE, "space") {
                keeps_space = attribute.value == "preserve";
            }
            self.builder.push_value(Kind::Attribute, Some(name), &attribute.value);
        }
        if !self.dtd.attributes.is_empty() {
            self.apply_dtd(element, index);
        }
        self.children(id, is_stripped && !keeps_space, keeps_space);
        self.builder.close();
    }

    fn apply_dtd(&mut self, element: &uppsala::Element, index: u32) {
        for declared in self.dtd.attributes.get(&*element.name.prefixed_name()).into_iter().flatten() {
            match (element.attributes.iter().find(|it| it.name.prefixed_name() == declared.name), declared.default) {
                (Some(id), _) if declared.is_id => {
                    _ = self.builder.parsed.ids.entry(id.value.trim().into()).or_insert(index)
                }
                (None, Some(default)) if declared.name != "xmlns" && crate::is_name(declared.name) => {
                    self.builder.push_value(Kind::Attribute, Some(Name::new("", declared.name, "")), default);
                }
                _ => {}
            }
        }
    }

    fn name(&mut self, name: &'d uppsala::QName) -> Arc<Name> {
        let (prefix, namespace) = (name.prefix.as_deref(), name.namespace_uri.as_deref());
        let parts = [prefix.unwrap_or_default(), &name.local_name, namespace.unwrap_or_default()];
        self.names.entry(parts).or_insert_with(|| Name::new(parts[0], parts[1], parts[2])).clone()
    }
}
