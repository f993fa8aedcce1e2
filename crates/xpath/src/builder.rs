//! Makes a tree node by node. Namespaces are declared as names need them.

use std::sync::{Arc, LazyLock};

use crate::tree::{Parsed, Record, Tree};
use crate::{Error, Kind, Node, QName, XML_NAMESPACE, fail};

static XML_PREFIX: LazyLock<Arc<QName>> = LazyLock::new(|| QName::new("", "xml", ""));

pub struct Builder {
    records: Vec<Record>,
    content: String,
    values: String,
    pub(crate) parsed: Parsed,
    /// The innermost element that is open, or the root.
    parent: u32,
    /// The declarations of the open elements, outermost first.
    scope: Vec<u32>,
}

impl Default for Builder {
    fn default() -> Self {
        let (content, values, parsed) = Default::default();
        let mut builder = Self { records: vec![], content, values, parsed, parent: 0, scope: vec![1] };
        builder.push_content(Kind::Root, None);
        builder.push_value(Kind::Namespace, Some(XML_PREFIX.clone()), XML_NAMESPACE);
        builder
    }
}

impl Builder {
    /// Gives the root, as [`Tree::root`] does.
    pub fn finish(self, number: usize) -> Node {
        Arc::new(self.into_tree()).root(number)
    }

    pub(crate) fn into_tree(mut self) -> Tree {
        self.close();
        let Self { records, content, values, parsed, .. } = self;
        Tree { records, content: content.into(), values: values.into(), parsed }
    }

    /// The record that comes next, and where its text would start.
    pub(crate) fn end(&self) -> (u32, usize) {
        (self.records.len() as u32, self.content.len())
    }

    /// Bytes of text, and a few for each node: no more than it takes to write the tree as XML.
    pub fn size(&self) -> usize {
        self.content.len() + self.values.len() + 2 * self.records.len()
    }

    /// Roughly the memory that it takes.
    pub fn memory(&self) -> usize {
        self.content.len() + self.values.len() + size_of_val(self.records.as_slice())
    }

    pub fn open(&mut self, name: Arc<QName>) {
        self.parent = self.push_content(Kind::Element, Some(name.clone()));
        self.declare(&name.prefix, &name.namespace);
    }

    /// An element that brings its own declarations.
    pub(crate) fn open_parsed(&mut self, name: Arc<QName>, offset: usize, has_end_tag: bool) -> u32 {
        self.parent = self.push_content(Kind::Element, Some(name));
        let record = &mut self.records[self.parent as usize];
        (record.offset, record.has_end_tag) = (offset as u32, has_end_tag);
        self.parent
    }

    pub fn close(&mut self) {
        let (end, text_end) = (self.records.len() as u32, self.content.len() as u32);
        let record = &mut self.records[self.parent as usize];
        (record.end, record.text.end) = (end, text_end);
        while self.scope.pop_if(|declaration| *declaration > self.parent).is_some() {}
        self.parent = record.parent;
    }

    /// Has no effect if the open element already uses the prefix for another namespace.
    pub fn namespace(&mut self, prefix: &str, uri: &str) -> Result<(), Error> {
        self.check_in_tag("a namespace")?;
        if self.uri_of(prefix) != uri && !self.is_taken(prefix) {
            self.declare(prefix, uri);
        }
        Ok(())
    }

    /// Replaces an attribute of the same name. It gets another prefix if its own can't be used here.
    pub fn attribute(&mut self, mut name: Arc<QName>, value: &str) -> Result<(), Error> {
        self.check_in_tag("an attribute")?;
        if !name.namespace.is_empty() {
            let fits = |prefix: &str| self.uri_of(prefix) == name.namespace;
            if name.prefix.is_empty() || !fits(&name.prefix) && self.is_taken(&name.prefix) {
                let known = self.scope.iter().map(|&it| self.records[it as usize].name().local.clone());
                let made = (0..).map(|number| format!("xp_{number}")).filter(|prefix| self.uri_of(prefix).is_empty());
                let prefix = known.filter(|prefix| !prefix.is_empty() && fits(prefix)).chain(made).next();
                name = QName::new(&prefix.unwrap_or_default(), &name.local, &name.namespace);
            }
            self.declare(&name.prefix, &name.namespace);
        }
        let is_same = |other: &Record| other.kind == Kind::Attribute && other.name().is(&name.namespace, &name.local);
        let earlier = self.records[self.parent as usize..].iter().position(is_same);
        self.push_value(Kind::Attribute, Some(name), value);
        if let Some(position) = earlier {
            let index = self.parent as usize + position;
            self.records.swap_remove(index);
            self.records[index].end = index as u32 + 1;
        }
        Ok(())
    }

    /// As in .NET, even empty text makes `<a></a>` of `<a />`, which is `""` rather than null in JSON.
    pub fn text(&mut self, text: &str, is_unescaped: bool) {
        self.records[self.parent as usize].is_marked = true;
        if text.is_empty() {
            return;
        }
        let goes_on =
            |last: &Record| (last.kind, last.parent, last.is_marked) == (Kind::Text, self.parent, is_unescaped);
        if !self.records.last().is_some_and(goes_on) {
            self.push_content(Kind::Text, None);
        }
        self.content.push_str(text);
        if let Some(last) = self.records.last_mut() {
            (last.text.end, last.is_marked) = (self.content.len() as u32, is_unescaped);
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.push_value(Kind::Comment, None, text);
    }

    pub fn instruction(&mut self, target: &str, text: &str) {
        self.push_value(Kind::Instruction, Some(QName::new("", target, "")), text);
    }

    fn check_in_tag(&self, what: &str) -> Result<(), Error> {
        let last = self.records.len() - 1;
        let is_in_tag = self.records[last].is_in_tag() && self.records[last].parent == self.parent;
        if self.parent == 0 || !is_in_tag && last != self.parent as usize {
            fail!("{what} can only be added to an element, before its children");
        }
        Ok(())
    }

    fn uri_of(&self, prefix: &str) -> &str {
        let mut declarations = self.scope.iter().rev().map(|&index| &self.records[index as usize]);
        declarations.find(|it| it.name().local == prefix).map_or("", |it| &self.values[it.text_range()])
    }

    /// Whether the open element's start tag relies on the prefix.
    fn is_taken(&self, prefix: &str) -> bool {
        let uses = |record: &Record| match record.kind {
            Kind::Namespace => record.name().local == prefix,
            Kind::Attribute if prefix.is_empty() => false,
            _ => record.name().prefix == prefix,
        };
        prefix == "xml" || self.records[self.parent as usize..].iter().any(uses)
    }

    fn declare(&mut self, prefix: &str, uri: &str) {
        if self.uri_of(prefix) != uri {
            self.scope.push(self.records.len() as u32);
            self.push_value(Kind::Namespace, Some(QName::new("", prefix, "")), uri);
        }
    }

    fn push_content(&mut self, kind: Kind, name: Option<Arc<QName>>) -> u32 {
        self.push(kind, name, self.content.len(), 0)
    }

    pub(crate) fn push_value(&mut self, kind: Kind, name: Option<Arc<QName>>, text: &str) -> &mut Record {
        let index = self.push(kind, name, self.values.len(), text.len());
        self.values.push_str(text);
        &mut self.records[index as usize]
    }

    fn push(&mut self, kind: Kind, name: Option<Arc<QName>>, start: usize, length: usize) -> u32 {
        let (index, text) = (self.records.len() as u32, start as u32..(start + length) as u32);
        let (is_marked, has_end_tag, is_default, offset) = Default::default();
        let (parent, end) = (self.parent, index + 1);
        self.records.push(Record { kind, is_marked, has_end_tag, is_default, name, text, parent, end, offset });
        index
    }
}
