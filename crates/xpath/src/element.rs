//! A tree as its document has it: without the defaults of its DTD, and with what XPath leaves out.

use std::borrow::Cow;

use crate::tree::Record;
use crate::{Doctype, Kind, Name, QName, Tree};

/// An element of a tree that is borrowed, or the document around its root element.
#[derive(Clone, Copy)]
pub struct Element<'t> {
    pub(crate) tree: &'t Tree,
    pub(crate) index: u32,
}

/// A piece of what an element or a document holds.
pub enum Content<'t> {
    /// The `<?xml?>` declaration, as the names and values of its settings.
    Declaration(&'t [(&'static str, String)]),
    Doctype(&'t Doctype),
    Element(Element<'t>),
    Text(&'t str),
    CData(&'t str),
    Comment(&'t str),
    /// A processing instruction's target and data.
    Instruction(&'t str, &'t str),
}

impl Tree {
    pub fn document(&self) -> Element<'_> {
        Element { tree: self, index: 0 }
    }

    pub fn root_element(&self) -> Element<'_> {
        self.document().children().next().unwrap_or(self.document())
    }
}

impl<'t> Element<'t> {
    pub fn name(self) -> &'t Name {
        self.qname()
    }

    pub fn qname(self) -> &'t QName {
        self.record().name()
    }

    /// A number that grows in document order, with gaps.
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// Where the element starts in its document's text, in bytes.
    pub fn offset(self) -> usize {
        self.record().offset as usize
    }

    /// False for `<a/>`, which unlike `<a></a>` becomes null in JSON.
    pub fn has_end_tag(self) -> bool {
        self.record().has_end_tag
    }

    pub fn parent(self) -> Option<Self> {
        (self.index != 0).then(|| Self { index: self.record().parent, ..self })
    }

    /// The elements that are directly inside.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.inside(Kind::Element).map(move |(index, _)| Self { index, ..self })
    }

    pub fn has_children(self) -> bool {
        self.children().next().is_some()
    }

    pub fn attributes(self) -> impl Iterator<Item = (&'t Name, &'t str)> {
        self.start_tag(Kind::Attribute).map(|(name, value)| (&**name, value))
    }

    pub fn attribute(self, namespace: &str, local: &str) -> Option<&'t str> {
        self.attributes().find(|(name, _)| name.is(namespace, local)).map(|(_, value)| value)
    }

    /// The prefixes and URIs that it declares. The default namespace's prefix is empty.
    pub fn declarations(self) -> impl Iterator<Item = (&'t str, &'t str)> {
        self.start_tag(Kind::Namespace).map(|(name, uri)| (name.local.as_str(), uri))
    }

    /// Its attributes and namespace declarations in their order, each with its name as it is written.
    pub fn written_attributes(self) -> impl Iterator<Item = (Cow<'t, str>, &'t QName, &'t str)> {
        self.in_tag().map(move |record| {
            let name = record.name();
            let written = if record.kind == Kind::Namespace { declaration_name(&name.local) } else { name.written() };
            (written, name, self.tree.text(record))
        })
    }

    /// All of the text that is directly inside.
    pub fn text(self) -> Cow<'t, str> {
        if self.has_children() { self.texts().collect() } else { self.tree.text(self.record()).into() }
    }

    /// Whether that text is more than white space.
    pub fn has_text(self) -> bool {
        self.texts().any(|text| !text.trim_ascii().is_empty())
    }

    /// What a `prefix:local` in this element's text or attributes stands for.
    pub fn resolve(self, prefixed: &str) -> Option<Name> {
        let prefixed = prefixed.trim_ascii();
        let (prefix, local) = prefixed.split_once(':').unwrap_or(("", prefixed));
        let mut in_scope = std::iter::successors(Some(self), |inner| inner.parent()).flat_map(Self::declarations);
        let namespace = in_scope.find(|(declared, _)| *declared == prefix).map(|(_, uri)| uri);
        Some(Name::new(namespace.or(prefix.is_empty().then_some(""))?, local))
    }

    /// All that is directly inside, in order. A DOCTYPE comes just before the root element.
    pub fn content(self) -> Vec<Content<'t>> {
        let (tree, is_document) = (self.tree, self.index == 0);
        let mut content =
            Vec::from_iter(tree.parsed.declaration.as_deref().filter(|_| is_document).map(Content::Declaration));
        let plain = |text: &'t str| (!text.is_empty()).then_some(Content::Text(text));
        let first = tree.parsed.sections.partition_point(|section| section.parent < self.index);
        let mut sections = tree.parsed.sections[first..].iter().take_while(|it| it.parent == self.index).peekable();
        for (index, record) in self.records().filter(|(_, record)| !record.is_in_tag()) {
            let mut rest = record.text_range();
            while let Some(section) = sections.next_if(|section| section.record == index) {
                if record.kind == Kind::Text {
                    content.extend(plain(&tree.content[rest.start..section.text.start]));
                    rest.start = section.text.end;
                }
                content.push(Content::CData(&tree.content[section.text.clone()]));
            }
            match record.kind {
                Kind::Text => content.extend(plain(&tree.content[rest])),
                Kind::Comment => content.push(Content::Comment(tree.text(record))),
                Kind::Instruction => content.push(Content::Instruction(&record.name().local, tree.text(record))),
                _ => {
                    content.extend(tree.parsed.doctype.as_deref().filter(|_| is_document).map(Content::Doctype));
                    content.push(Content::Element(Self { index, ..self }));
                }
            }
        }
        content.extend(sections.map(|_| Content::CData("")));
        content
    }

    fn record(self) -> &'t Record {
        self.tree.get(self.index)
    }

    /// The records of its start tag, and then those of its child nodes.
    fn records(self) -> impl Iterator<Item = (u32, &'t Record)> {
        let (mut next, end) = (self.index + 1, self.record().end);
        std::iter::from_fn(move || {
            let record = (next < end).then(|| self.tree.get(next))?;
            Some((std::mem::replace(&mut next, record.end), record))
        })
    }

    fn inside(self, kind: Kind) -> impl Iterator<Item = (u32, &'t Record)> {
        self.records().filter(move |(_, record)| record.kind == kind)
    }

    fn texts(self) -> impl Iterator<Item = &'t str> {
        self.inside(Kind::Text).map(move |(_, record)| self.tree.text(record))
    }

    fn in_tag(self) -> impl Iterator<Item = &'t Record> {
        self.records().map(|(_, record)| record).take_while(|it| it.is_in_tag()).filter(|it| !it.is_default)
    }

    fn start_tag(self, kind: Kind) -> impl Iterator<Item = (&'t QName, &'t str)> {
        self.in_tag()
            .filter(move |record| record.kind == kind)
            .map(move |record| (record.name(), self.tree.text(record)))
    }
}

/// The name of the attribute that declares a prefix.
pub fn declaration_name(prefix: &str) -> Cow<'static, str> {
    if prefix.is_empty() { "xmlns".into() } else { format!("xmlns:{prefix}").into() }
}
