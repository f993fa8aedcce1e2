//! From XML to JSON, as Json.NET's `XmlNodeConverter` maps it.

use super::names::{CDATA, COMMENT, DECLARATION, DOCTYPE, JSON_NAMESPACE, KEPT_SPACE, Namespaces, TEXT};
use super::{Element, Node, decode_name};
use crate::Value;
use crate::error::{Result, fail, quoted};

pub(super) fn convert(nodes: &[Node]) -> Result {
    Converter::default().members(nodes).map(Value::object)
}

#[derive(Default)]
struct Converter {
    namespaces: Namespaces,
}

/// The nodes of one name.
struct Group {
    name: String,
    /// A comment counts, but has no value.
    nodes: usize,
    values: Vec<Value>,
    is_array: bool,
}

impl Converter {
    fn members(&mut self, nodes: &[Node]) -> Result<Vec<(String, Value)>> {
        let mut groups: Vec<Group> = Vec::new();
        let mut positions = foldhash::HashMap::default();
        for node in nodes {
            let (name, value, is_array) = self.member(node)?;
            let position = *positions.entry(name).or_insert_with_key(|name| {
                groups.push(Group { name: name.clone(), nodes: 0, values: Vec::new(), is_array });
                groups.len() - 1
            });
            groups[position].nodes += 1;
            groups[position].values.extend(value);
        }
        let member = |Group { name, nodes, mut values, is_array }| {
            Some((name, if nodes > 1 || is_array { values.into() } else { values.pop()? }))
        };
        Ok(groups.into_iter().filter_map(member).collect())
    }

    /// A node's key and value, and whether it asks to be in an array even when it is alone.
    fn member(&mut self, node: &Node) -> Result<(String, Option<Value>, bool)> {
        let (name, value) = match node {
            Node::Element(element) => {
                let outer = self.namespaces.enter(&element.attributes);
                let is_array = self.is_array(element)?;
                let member = (self.key("", &element.name), Some(self.value(element, is_array)?), is_array);
                self.namespaces.leave(outer);
                return Ok(member);
            }
            Node::Comment(_) => return Ok((COMMENT.into(), None, false)),
            Node::Text(text) => (if is_blank(text) { KEPT_SPACE } else { TEXT }.into(), text.as_str().into()),
            Node::CData(text) => (CDATA.into(), text.as_str().into()),
            Node::Doctype(doctype) => {
                let parts = [
                    ("name", &*doctype.name),
                    ("public", &doctype.public),
                    ("system", &doctype.system),
                    ("internalSubset", &doctype.internal_subset),
                ];
                (DOCTYPE.into(), settings(parts))
            }
            Node::Instruction { target, data } if target == "xml" => {
                let parts = data.split(' ').filter_map(|setting| setting.split_once('='));
                (DECLARATION.into(), settings(parts.map(|(name, value)| (name, value.trim_matches('"')))))
            }
            Node::Instruction { target, data } => (format!("?{target}"), data.as_str().into()),
        };
        Ok((name, Some(value), false))
    }

    fn value(&mut self, element: &Element, is_array: bool) -> Result {
        let Element { name, attributes, children } = element;
        let nodes = children.as_deref().unwrap_or_default();
        // This is how Json.NET spells an array in an array.
        let is_item = |node: &Node| matches!(node, Node::Element(item) if item.name == *name);
        if is_array && !nodes.is_empty() && nodes.iter().all(is_item) {
            return Ok(self.members(nodes)?.pop().map(|(_, items)| items).unwrap_or_default());
        }
        let is_shown = |(name, value): &&(String, String)| {
            !(name.starts_with("xmlns") && value == JSON_NAMESPACE) && self.json_name(name) != Some("Array")
        };
        let shown = || attributes.iter().filter(is_shown);
        Ok(match nodes {
            [Node::Text(text)] if !is_blank(text) && shown().all(|(name, _)| self.json_name(name).is_some()) => {
                text.as_str().into()
            }
            [] if attributes.is_empty() => children.as_ref().map_or(Value::Null, |_| "".into()),
            _ => {
                let own = Vec::from_iter(shown().map(|(name, value)| (self.key("@", name), value.as_str().into())));
                Value::object(own.into_iter().chain(self.members(nodes)?))
            }
        })
    }

    fn is_array(&self, element: &Element) -> Result<bool> {
        let flag = element.attributes.iter().find(|(name, _)| self.json_name(name) == Some("Array"));
        match flag.map(|(_, value)| value.trim()) {
            None | Some("false" | "0") => Ok(false),
            Some("true" | "1") => Ok(true),
            Some(_) => fail!("the Array attribute of {} is neither true nor false", quoted(&element.name)),
        }
    }

    fn key(&self, mark: &str, name: &str) -> String {
        self.json_name(name).map_or_else(|| [mark, &decode_name(name)].concat(), |local| format!("${local}"))
    }

    /// The local part of a name whose prefix is that of Json.NET's own namespace.
    fn json_name<'n>(&self, name: &'n str) -> Option<&'n str> {
        let (prefix, local) = name.split_once(':')?;
        (self.namespaces.uri(prefix) == Some(JSON_NAMESPACE)).then_some(local)
    }
}

/// Blank text is only in a tree where `xml:space` keeps it.
fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

fn settings<'a>(parts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let given = parts.into_iter().filter(|(_, value)| !value.is_empty());
    Value::object(given.map(|(name, value)| (format!("@{name}"), value.into())))
}
