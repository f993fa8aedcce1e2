//! From [`Node`]s to text.

use super::{Element, Node};

pub(super) fn to_text(nodes: &[Node]) -> String {
    let mut text = String::new();
    write_nodes(nodes, &mut text);
    text
}

fn write_nodes(nodes: &[Node], text: &mut String) {
    for node in nodes {
        match node {
            Node::Element(element) => write_element(element, text),
            Node::Text(content) => text.push_str(&escape_text(content)),
            Node::CData(content) => text.extend(["<![CDATA[", &content.replace("]]>", "]]]]><![CDATA[>"), "]]>"]),
            Node::Comment(content) => text.extend(["<!--", content, "-->"]),
            Node::Doctype(doctype) => doctype.write(text),
            Node::Instruction { target, data } => text.extend(["<?", target, " ", data, "?>"]),
        }
    }
}

fn write_element(Element { name, attributes, children }: &Element, text: &mut String) {
    text.extend(["<", name]);
    for (name, value) in attributes {
        text.extend([" ", name, "=\"", &escape_attribute(value), "\""]);
    }
    let Some(children) = children else { return text.push_str(" />") };
    text.push('>');
    write_nodes(children, text);
    text.extend(["</", name, ">"]);
}

pub(crate) fn escape_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) fn escape_attribute(text: &str) -> String {
    escape_text(text).replace('"', "&quot;").replace('\n', "&#xA;").replace('\r', "&#xD;").replace('\t', "&#x9;")
}
