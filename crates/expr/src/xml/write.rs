//! From a tree to text.

use xpath::markup::{self, Markup};
use xpath::{Content, Element, QName, declaration_name};

/// A whole document, or an element that can stand alone: it declares the namespaces that it used to inherit.
pub(super) fn to_text(top: Element) -> String {
    let mut writer = Writer::default();
    if top.parent().is_some() {
        writer.element(top)
    } else {
        writer.content(top)
    }
    writer.out.xml
}

/// Writes `<?xml?>` with those of its settings that aren't empty.
pub(super) fn declaration(xml: &mut String, settings: &[(&str, String)]) {
    let mut data = String::new();
    for (name, value) in settings.iter().filter(|(_, value)| !value.is_empty()) {
        markup::push_attribute(&mut data, name, value);
    }
    instruction(xml, "xml", data.trim_start());
}

pub(super) fn instruction(xml: &mut String, target: &str, data: &str) {
    xml.extend(["<?", target, " ", data, "?>"]);
}

#[derive(Default)]
struct Writer<'t> {
    out: Markup,
    /// The prefixes that the open elements declare.
    prefixes: Vec<&'t str>,
}

impl<'t> Writer<'t> {
    fn content(&mut self, parent: Element<'t>) {
        for piece in parent.content() {
            let xml = self.out.content();
            match piece {
                Content::Declaration(settings) => declaration(xml, settings),
                Content::Doctype(doctype) => doctype.write(xml),
                Content::Element(element) => self.element(element),
                Content::Text(text) => markup::push_text(xml, text),
                Content::CData(text) => markup::push_cdata(xml, text),
                Content::Comment(text) => xml.extend(["<!--", text, "-->"]),
                Content::Instruction(target, data) => instruction(xml, target, data),
            }
        }
    }

    fn element(&mut self, element: Element<'t>) {
        let (name, outer) = (element.qname().written(), self.prefixes.len());
        self.out.start(&name);
        self.prefixes.extend(element.declarations().map(|(prefix, _)| prefix));
        element
            .written_attributes()
            .for_each(|(name, _, value)| markup::push_attribute(&mut self.out.xml, &name, value));
        let names = element.written_attributes().map(|(_, name, _)| name);
        names.chain([element.qname()]).for_each(|name| self.declare_if_inherited(name));
        if element.has_end_tag() {
            self.out.content();
            self.content(element);
        }
        self.out.end(&name);
        self.prefixes.truncate(outer);
    }

    fn declare_if_inherited(&mut self, name: &'t QName) {
        if !name.namespace.is_empty() && name.prefix != "xml" && !self.prefixes.contains(&name.prefix.as_str()) {
            self.prefixes.push(&name.prefix);
            markup::push_attribute(&mut self.out.xml, &declaration_name(&name.prefix), &name.namespace);
        }
    }
}
