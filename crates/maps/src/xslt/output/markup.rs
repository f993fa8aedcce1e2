//! The `xml` and `html` methods.

use percent_encoding::{CONTROLS, utf8_percent_encode};
use xpath::markup::{attribute_reference, is_xml_character, push_cdata, push_doctype, text_reference};
use xpath::{Axis, Edge, Kind, Node};

use super::Options;
use super::html::{self, is_one_of};
use crate::xslt::model::key;
use crate::{Limits, Result, fail};

const INDENT: &str = "  ";

pub fn write(root: &Node, is_html: bool, options: &Options, limits: Limits) -> Result<String> {
    let mut writer = Writer { text: String::new(), options, is_html, indented: Vec::new(), has_element: false };
    writer.indented.push(options.indents.unwrap_or(is_html) && writer.may_indent(root));
    if !is_html && !options.omits_declaration {
        writer.push(["<?xml version=\"1.0\" encoding=\"", &options.charset.name, "\""]);
        let standalone = options.standalone.map(|yes| if yes { " standalone=\"yes\"" } else { " standalone=\"no\"" });
        writer.push([standalone.unwrap_or_default(), "?>"]);
    }
    for edge in root.walk() {
        match edge {
            Edge::Open(node) => writer.open(&node)?,
            Edge::Close(element) => writer.close(&element),
        }
        limits.check_time()?;
        limits.check_size(writer.text.len())?;
    }
    Ok(writer.text)
}

struct Writer<'a> {
    text: String,
    options: &'a Options,
    is_html: bool,
    /// For the root and each open element, whether its children have lines of their own.
    indented: Vec<bool>,
    has_element: bool,
}

impl Writer<'_> {
    fn push<const N: usize>(&mut self, pieces: [&str; N]) {
        self.text.extend(pieces);
    }

    fn push_name(&mut self, before: &str, node: &Node) {
        let name = node.name();
        self.push([before, &name.prefix, if name.prefix.is_empty() { "" } else { ":" }, &name.local]);
    }

    fn is_html(&self, node: &Node, names: &str) -> bool {
        self.is_html && is_one_of(node, names)
    }

    /// White space is added only where it can't change any text.
    fn may_indent(&self, parent: &Node) -> bool {
        let is_inline = |node: &Node| node.kind() == Kind::Text || self.is_html(node, html::INLINE_ELEMENTS);
        let keeps_space = parent.attribute(xpath::XML_NAMESPACE, "space").is_some_and(|it| it.as_str() == "preserve");
        !keeps_space
            && !self.is_html(parent, html::PREFORMATTED_ELEMENTS)
            && !parent.children().any(|it| is_inline(&it))
    }

    fn new_line(&mut self, depth: usize) {
        if self.indented.last() == Some(&true) && !self.text.is_empty() {
            self.text.push('\n');
            self.text.extend(std::iter::repeat_n(INDENT, depth));
        }
    }

    fn open(&mut self, node: &Node) -> Result {
        if node.kind() != Kind::Root {
            self.new_line(self.indented.len() - 1);
        }
        match node.kind() {
            Kind::Element => self.start_tag(node)?,
            Kind::Text => self.content(node)?,
            Kind::Comment => self.push(["<!--", node.as_str(), "-->"]),
            Kind::Instruction => {
                let gap = if node.as_str().is_empty() { "" } else { " " };
                self.push(["<?", &node.name().local, gap, node.as_str(), if self.is_html { ">" } else { "?>" }]);
            }
            _ => {}
        }
        Ok(())
    }

    fn start_tag(&mut self, element: &Node) -> Result {
        if !std::mem::replace(&mut self.has_element, true) {
            self.doctype(element);
        }
        self.push_name("<", element);
        for namespace in element.declarations() {
            let prefix = &namespace.name().local;
            self.push([" xmlns", if prefix.is_empty() { "" } else { ":" }, prefix]);
            self.value(namespace.as_str(), false)?;
        }
        let is_html = self.is_html && element.name().namespace.is_empty();
        for attribute in element.along(Axis::Attribute) {
            self.push_name(" ", &attribute);
            let value = attribute.as_str();
            if is_html && is_one_of(&attribute, html::URI_ATTRIBUTES) {
                self.value(&utf8_percent_encode(value, CONTROLS).to_string(), true)?;
            } else if !(is_html && is_one_of(&attribute, html::BOOLEAN_ATTRIBUTES) && is_one_of(&attribute, value)) {
                self.value(value, is_html)?;
            }
        }
        self.push([if self.is_self_closing(element) { " />" } else { ">" }]);
        self.indented.push(self.indented.last() == Some(&true) && self.may_indent(element));
        if self.is_html(element, "head") {
            self.new_line(self.indented.len() - 1);
            let Options { media_type, charset, .. } = self.options;
            self.push(["<META http-equiv=\"Content-Type\" content"]);
            self.value(&format!("{}; charset={}", media_type.as_deref().unwrap_or("text/html"), charset.name), true)?;
            self.push([">"]);
        }
        Ok(())
    }

    fn is_self_closing(&self, element: &Node) -> bool {
        let is_html = self.is_html && element.name().namespace.is_empty();
        !is_html && !element.is_marked() && element.children().next().is_none()
    }

    fn close(&mut self, element: &Node) {
        if element.children().next().is_some() {
            self.new_line(self.indented.len() - 2);
        }
        self.indented.pop();
        if !self.is_self_closing(element) && !self.is_html(element, html::EMPTY_ELEMENTS) {
            self.push_name("</", element);
            self.push([">"]);
        }
    }

    fn doctype(&mut self, element: &Node) {
        let (public, system) = (self.options.doctype_public.as_deref(), self.options.doctype_system.as_deref());
        if system.is_none() && (public.is_none() || !self.is_html) {
            return;
        }
        let name = if self.is_html { "html".to_owned() } else { element.name().to_string() };
        push_doctype(&mut self.text, &name, public, system, "");
        self.new_line(0);
    }

    fn value(&mut self, value: &str, is_html: bool) -> Result {
        self.push(["=\""]);
        self.escape(value, |character, rest| match character {
            '&' if is_html && rest.starts_with('{') => None,
            '<' | '>' if is_html => None,
            _ => attribute_reference(character),
        })?;
        self.push(["\""]);
        Ok(())
    }

    fn content(&mut self, text: &Node) -> Result {
        let parent = text.parent().unwrap_or_else(|| text.root());
        let (name, cdata_elements) = (parent.name(), &self.options.cdata_elements);
        if text.is_marked() || self.is_html(&parent, html::UNESCAPED_ELEMENTS) {
            self.push([text.as_str()]);
        } else if !self.is_html
            && !cdata_elements.is_empty()
            && cdata_elements.contains(&key(&name.namespace, &name.local))
        {
            self.cdata(text.as_str())?;
        } else {
            // A map that writes CRLF means a line end, and wouldn't want to see a character reference.
            self.escape(text.as_str(), |it, rest| {
                text_reference(it).or((it == '\r' && !rest.starts_with('\n')).then_some("&#xD;"))
            })?;
        }
        Ok(())
    }

    /// A section ends where it meets its own closing mark, or a character that needs a reference.
    fn cdata(&mut self, text: &str) -> Result {
        let charset = &self.options.charset;
        let needs_reference = |character| !charset.has(character) || !is_xml_character(character);
        for piece in text.split_inclusive(needs_reference) {
            let plain = piece.strip_suffix(needs_reference).unwrap_or(piece);
            if !plain.is_empty() {
                push_cdata(&mut self.text, plain);
            }
            self.escape(&piece[plain.len()..], |_, _| None)?;
        }
        Ok(())
    }

    /// `replacement` is given each character and what follows it.
    fn escape(&mut self, text: &str, replacement: impl Fn(char, &str) -> Option<&'static str>) -> Result {
        for (offset, character) in text.char_indices() {
            match replacement(character, &text[offset + character.len_utf8()..]) {
                Some(entity) => self.text.push_str(entity),
                None if !is_xml_character(character) => {
                    fail!("the output has the character U+{:04X}, which XML doesn't allow", character as u32)
                }
                None if self.options.charset.has(character) => self.text.push(character),
                None => self.text.push_str(&format!("&#x{:X};", character as u32)),
            }
        }
        Ok(())
    }
}
