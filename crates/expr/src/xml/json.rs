//! The mapping between XML and JSON that Json.NET uses.

use std::borrow::Cow;

use super::write::escape_attribute;
use super::{Element, Node, decode_name, encode_name};
use crate::error::{Result, fail, quoted};
use crate::{Object, Value};

const TEXT: &str = "#text";
const CDATA: &str = "#cdata-section";
const COMMENT: &str = "#comment";

pub(super) fn from_document(nodes: &[Node]) -> Value {
    object_of(&[], nodes)
}

fn object_of(attributes: &[(String, String)], nodes: &[Node]) -> Value {
    let mut groups: Vec<(String, Vec<Value>)> = Vec::new();
    let mut positions = foldhash::HashMap::default();
    for (name, value) in nodes.iter().filter_map(member) {
        let position = *positions.entry(name).or_insert_with_key(|name| {
            groups.push((name.to_string(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(value);
    }
    let attributes = attributes.iter().map(|(name, value)| (format!("@{}", decode_name(name)), value.as_str().into()));
    let single_or_array = |mut values: Vec<Value>| if values.len() == 1 { values.remove(0) } else { values.into() };
    Value::object(attributes.chain(groups.into_iter().map(|(name, values)| (name, single_or_array(values)))))
}

fn member(node: &Node) -> Option<(Cow<'_, str>, Value)> {
    Some(match node {
        Node::Element(element) => (decode_name(&element.name), value_of(element)),
        Node::Text(text) => (TEXT.into(), text.as_str().into()),
        Node::CData(text) => (CDATA.into(), text.as_str().into()),
        Node::Comment(_) => return None,
        Node::Instruction { target, data } if target == "xml" => {
            let settings = data.split(' ').filter_map(|setting| setting.split_once('='));
            (
                "?xml".into(),
                Value::object(settings.map(|(name, value)| (format!("@{name}"), value.trim_matches('"').into()))),
            )
        }
        Node::Instruction { target, data } => (format!("?{target}").into(), data.as_str().into()),
    })
}

fn value_of(element: &Element) -> Value {
    match (&element.attributes[..], element.children.as_deref()) {
        ([], None) => Value::Null,
        ([], Some([])) => "".into(),
        ([], Some([Node::Text(text)])) => text.as_str().into(),
        (attributes, children) => object_of(attributes, children.unwrap_or_default()),
    }
}

pub(super) fn to_document(object: &Object) -> Result<Vec<Node>> {
    let Element { attributes, children, .. } = element_from(String::new(), object)?;
    let nodes = children.unwrap_or_default();
    let roots = nodes.iter().filter(|node| matches!(node, Node::Element(_))).count();
    if roots != 1 || !attributes.is_empty() {
        fail!("XML has one root element, so the object needs exactly one property, which is not an array");
    }
    Ok(nodes)
}

fn element_from(name: String, object: &Object) -> Result<Element> {
    let (mut attributes, mut children) = (Vec::new(), Vec::new());
    for (key, value) in object.iter() {
        match (key.strip_prefix('@'), value) {
            (Some(name), _) => attributes.push((encode_name(name), scalar(key, value)?)),
            (None, Value::Array(values)) => {
                for value in values.iter() {
                    children.push(node_from(key, value)?);
                }
            }
            (None, _) => children.push(node_from(key, value)?),
        }
    }
    Ok(Element { name, attributes, children: (!children.is_empty()).then_some(children) })
}

fn node_from(key: &str, value: &Value) -> Result<Node> {
    let element = |children| Node::Element(Element { name: encode_name(key), attributes: Vec::new(), children });
    Ok(match (key, value) {
        (TEXT | "#whitespace" | "#significant-whitespace", _) => Node::Text(scalar(key, value)?),
        (CDATA, _) => Node::CData(scalar(key, value)?),
        (COMMENT, _) => Node::Comment(scalar_without("--", key, value)?),
        ("?xml", Value::Object(settings)) => {
            let setting =
                |name| Some(format!("{name}=\"{}\"", escape_attribute(settings.get(&format!("@{name}"))?.as_str()?)));
            let settings: Vec<String> = ["version", "encoding", "standalone"].into_iter().filter_map(setting).collect();
            Node::Instruction { target: "xml".to_owned(), data: settings.join(" ") }
        }
        _ if key.starts_with('?') => {
            Node::Instruction { target: encode_name(&key[1..]), data: scalar_without("?>", key, value)? }
        }
        (_, Value::Null) => element(None),
        (_, Value::Object(object)) => Node::Element(element_from(encode_name(key), object)?),
        (_, Value::Array(values)) => {
            element(Some(values.iter().map(|value| node_from(key, value)).collect::<Result<_>>()?))
        }
        _ => element(Some(vec![Node::Text(scalar(key, value)?)])),
    })
}

fn scalar(key: &str, value: &Value) -> Result<String> {
    match value {
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Array(_) | Value::Object(_) => {
            fail!("{} must be a simple value, not {}", quoted(key), value.type_name())
        }
        _ => Ok(value.to_text().into_owned()),
    }
}

/// For the places where XML has no way to escape what would end them.
fn scalar_without(end: &str, key: &str, value: &Value) -> Result<String> {
    let text = scalar(key, value)?;
    if text.contains(end) {
        fail!("{} can't hold '{end}'", quoted(key));
    }
    Ok(text)
}
