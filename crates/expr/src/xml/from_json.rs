//! From JSON to XML, as Json.NET's `XmlNodeConverter` maps it.

use super::names::{CDATA, DECLARATION, DOCTYPE, JSON_NAMESPACE, KEPT_SPACE, Namespaces, TEXT};
use super::write::escape_attribute;
use super::{Doctype, Element, Node, encode_name};
use crate::error::{Result, fail, quoted};
use crate::{Object, Value};

/// The keys that become attributes in Json.NET's own namespace.
const METADATA: [&str; 4] = ["$id", "$ref", "$type", "$value"];
const VALUES: &str = "$values";

pub(super) fn convert(object: &Object) -> Result<Vec<Node>> {
    let Element { attributes, children, .. } = Converter::default().element("document", object)?;
    let nodes = children.unwrap_or_default();
    let roots = nodes.iter().filter(|node| matches!(node, Node::Element(_))).count();
    if roots != 1 || !attributes.is_empty() {
        fail!("XML has one root element, so the object needs exactly one property, which is not an array");
    }
    Ok(nodes)
}

#[derive(Default)]
struct Converter {
    namespaces: Namespaces,
}

impl Converter {
    fn element(&mut self, key: &str, object: &Object) -> Result<Element> {
        let mut attributes = Vec::new();
        for (key, value) in object.iter() {
            if let Some(name) = key.strip_prefix('@') {
                attributes.push((encode_name(name), scalar(key, value)?));
            } else if METADATA.contains(&&**key) {
                attributes.push((format!("json:{}", &key[1..]), scalar(key, value)?));
            }
        }
        let has_metadata = object.iter().any(|(key, _)| METADATA.contains(&&**key) || &**key == VALUES);
        if has_metadata && self.namespaces.uri("json").is_none() && object.get_exact("@xmlns:json").is_none() {
            attributes.insert(0, ("xmlns:json".to_owned(), JSON_NAMESPACE.to_owned()));
        }
        let outer = self.namespaces.enter(&attributes);
        attributes.iter_mut().for_each(|(name, _)| _ = self.drop_undeclared_prefix(name));

        let mut name = if key == VALUES { "json:values".to_owned() } else { encode_name(key) };
        // Without its prefix the element is in no namespace, whatever the default one is.
        let has_default = self.namespaces.uri("").is_some_and(|uri| !uri.is_empty());
        if self.drop_undeclared_prefix(&mut name) && has_default && object.get_exact("@xmlns").is_none() {
            attributes.push(("xmlns".to_owned(), String::new()));
        }
        let mut children = Vec::new();
        for (key, value) in object.iter().filter(|(key, _)| !key.starts_with('@') && !METADATA.contains(&&***key)) {
            for value in value.as_array().unwrap_or(std::slice::from_ref(value)) {
                children.push(self.node(key, value)?);
            }
        }
        self.namespaces.leave(outer);
        Ok(Element { name, attributes, children: (!children.is_empty()).then_some(children) })
    }

    fn node(&mut self, key: &str, value: &Value) -> Result<Node> {
        let children = match (key, value) {
            ("", _) => fail!("XML has no name for a property whose key is empty"),
            (TEXT | KEPT_SPACE | "#whitespace", _) => return Ok(Node::Text(scalar(key, value)?)),
            (CDATA, _) => return Ok(Node::CData(scalar(key, value)?)),
            (DECLARATION, Value::Object(settings)) => return declaration(settings),
            (_, Value::Object(parts)) if key.eq_ignore_ascii_case(DOCTYPE) => return doctype(parts),
            _ if key.starts_with('?') => return instruction(key, value),
            (_, Value::Object(object)) => return self.element(key, object).map(Node::Element),
            (_, Value::Null) => None,
            (_, Value::Array(values)) => Some(values.iter().map(|value| self.node(key, value)).collect::<Result<_>>()?),
            _ => Some(vec![Node::Text(scalar(key, value)?)]),
        };
        Ok(Node::Element(Element { children, ..self.element(key, &Object::default())? }))
    }

    /// Says whether the name had one.
    fn drop_undeclared_prefix(&self, name: &mut String) -> bool {
        let is_declared = |prefix| matches!(prefix, "xml" | "xmlns") || self.namespaces.uri(prefix).is_some();
        let colon = name.find(':').filter(|&colon| !is_declared(&name[..colon]) && name.rfind(':') == Some(colon));
        colon.inspect(|&colon| name.replace_range(..=colon, "")).is_some()
    }
}

fn declaration(settings: &Object) -> Result<Node> {
    let mut written = Vec::new();
    for name in ["version", "encoding", "standalone"] {
        let value = setting(settings, name)?;
        written.extend((!value.is_empty()).then(|| format!("{name}=\"{}\"", escape_attribute(&value))));
    }
    Ok(Node::Instruction { target: "xml".to_owned(), data: written.join(" ") })
}

/// Json.NET leaves out the internal subset too, so data can't declare entities.
fn doctype(parts: &Object) -> Result<Node> {
    let (name, public, system) = (setting(parts, "name")?, setting(parts, "public")?, setting(parts, "system")?);
    if name.is_empty() || [&public, &system].iter().any(|id| id.contains('"') && id.contains('\'')) {
        fail!("'{DOCTYPE}' needs a '@name', and its ids can't hold both kinds of quotes");
    }
    Ok(Node::Doctype(Box::new(Doctype { name: encode_name(&name), public, system, ..Doctype::default() })))
}

fn instruction(key: &str, value: &Value) -> Result<Node> {
    let data = scalar(key, value)?;
    if data.contains("?>") {
        fail!("{} can't hold '?>'", quoted(key));
    }
    Ok(Node::Instruction { target: encode_name(&key[1..]), data })
}

/// Empty if it is absent.
fn setting(settings: &Object, name: &str) -> Result<String> {
    let key = format!("@{name}");
    scalar(&key, settings.get(&key).unwrap_or(&Value::Null))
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
