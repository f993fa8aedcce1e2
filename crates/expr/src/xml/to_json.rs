//! From XML to JSON, as Json.NET's `XmlNodeConverter` maps it.

use xpath::{Content, Element, QName};

use super::decode_name;
use super::names::{CDATA, COMMENT, DECLARATION, DOCTYPE, JSON_NAMESPACE, KEPT_SPACE, TEXT};
use crate::Value;
use crate::error::{Result, fail, quoted};

pub(super) fn convert(document: Element) -> Result {
    members(&document.content()).map(Value::object)
}

/// The nodes of one name.
struct Group {
    name: String,
    /// A comment counts, but has no value.
    nodes: usize,
    values: Vec<Value>,
    is_array: bool,
}

fn members(content: &[Content]) -> Result<Vec<(String, Value)>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut positions = foldhash::HashMap::default();
    for piece in content {
        let (name, value, is_array) = member(piece)?;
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
fn member(piece: &Content) -> Result<(String, Option<Value>, bool)> {
    let (name, value) = match *piece {
        Content::Element(element) => {
            let (name, is_array) = (element.qname(), is_array(element)?);
            return Ok((key("", &name.written(), name), Some(value(element, is_array)?), is_array));
        }
        Content::Comment(_) => return Ok((COMMENT.into(), None, false)),
        Content::Text(text) => (if is_blank(text) { KEPT_SPACE } else { TEXT }.into(), text.into()),
        Content::CData(text) => (CDATA.into(), text.into()),
        Content::Doctype(doctype) => {
            let parts = [
                ("name", &*doctype.name),
                ("public", &doctype.public),
                ("system", &doctype.system),
                ("internalSubset", &doctype.internal_subset),
            ];
            (DOCTYPE.into(), settings(parts))
        }
        Content::Declaration(parts) => (DECLARATION.into(), settings(parts.iter().map(|(name, it)| (*name, &**it)))),
        Content::Instruction(target, data) => (format!("?{target}"), data.into()),
    };
    Ok((name, Some(value), false))
}

fn value(element: Element, is_array: bool) -> Result {
    let content = element.content();
    // This is how Json.NET spells an array in an array.
    let is_item =
        |it: &Content| matches!(it, Content::Element(item) if item.qname().written() == element.qname().written());
    if is_array && !content.is_empty() && content.iter().all(is_item) {
        return Ok(members(&content)?.pop().map(|(_, items)| items).unwrap_or_default());
    }
    let shown = || {
        element.written_attributes().filter(|(written, name, value)| {
            !(written.starts_with("xmlns") && *value == JSON_NAMESPACE) && json_name(name) != Some("Array")
        })
    };
    Ok(match content[..] {
        [Content::Text(text)] if !is_blank(text) && shown().all(|(_, name, _)| json_name(name).is_some()) => {
            text.into()
        }
        [] if element.written_attributes().next().is_none() => {
            if element.has_end_tag() {
                "".into()
            } else {
                Value::Null
            }
        }
        _ => {
            let own = shown().map(|(written, name, value)| (key("@", &written, name), value.into()));
            Value::object(own.chain(members(&content)?))
        }
    })
}

fn is_array(element: Element) -> Result<bool> {
    match element.attribute(JSON_NAMESPACE, "Array").map(str::trim) {
        None | Some("false" | "0") => Ok(false),
        Some("true" | "1") => Ok(true),
        Some(_) => fail!("the Array attribute of {} is neither true nor false", quoted(&element.qname().written())),
    }
}

fn key(mark: &str, written: &str, name: &QName) -> String {
    json_name(name).map_or_else(|| [mark, &decode_name(written)].concat(), |local| format!("${local}"))
}

/// The local part of a name whose prefix is that of Json.NET's own namespace.
fn json_name(name: &QName) -> Option<&str> {
    (!name.prefix.is_empty() && name.namespace == JSON_NAMESPACE).then_some(&name.local)
}

/// Blank text is only in a tree where `xml:space` keeps it.
fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

fn settings<'a>(parts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let given = parts.into_iter().filter(|(_, value)| !value.is_empty());
    Value::object(given.map(|(name, value)| (format!("@{name}"), value.into())))
}
