//! From JSON to XML, as Json.NET's `XmlNodeConverter` maps it.

use xpath::Doctype;
use xpath::markup::{self, Markup};

use super::names::{CDATA, DECLARATION, DOCTYPE, JSON_NAMESPACE, KEPT_SPACE, TEXT};
use super::{encode_name, write};
use crate::error::{Result, fail, quoted};
use crate::{Object, Value};

/// The keys that become attributes in Json.NET's own namespace.
const METADATA: [&str; 4] = ["$id", "$ref", "$type", "$value"];
const VALUES: &str = "$values";

pub(super) fn convert(object: &Object) -> Result<String> {
    let mut converter = Converter::default();
    let attributes = converter.attributes(object)?;
    let roots = converter.children(object)?;
    if roots != 1 || !attributes.is_empty() {
        fail!("XML has one root element, so the object needs exactly one property, which is not an array");
    }
    Ok(converter.out.xml)
}

#[derive(Default)]
struct Converter {
    out: Markup,
    /// The prefixes and URIs that the open elements declare, outermost first. The default namespace's prefix is empty.
    namespaces: Vec<(String, String)>,
}

impl Converter {
    /// The members that become attributes. The namespaces that they declare come into scope.
    fn attributes(&mut self, object: &Object) -> Result<Vec<(String, String)>> {
        let mut attributes = Vec::new();
        for (key, value) in object.iter() {
            if let Some(name) = key.strip_prefix('@') {
                attributes.push((encode_name(name), scalar(key, value)?));
            } else if METADATA.contains(&&**key) {
                attributes.push((format!("json:{}", &key[1..]), scalar(key, value)?));
            }
        }
        let has_metadata = object.iter().any(|(key, _)| METADATA.contains(&&**key) || &**key == VALUES);
        if has_metadata && self.uri("json").is_none() && object.get_exact("@xmlns:json").is_none() {
            attributes.insert(0, ("xmlns:json".to_owned(), JSON_NAMESPACE.to_owned()));
        }
        for (name, uri) in &attributes {
            let prefix = if name == "xmlns" { Some("") } else { name.strip_prefix("xmlns:") };
            self.namespaces.extend(prefix.map(|prefix| (prefix.to_owned(), uri.clone())));
        }
        attributes.iter_mut().for_each(|(name, _)| _ = self.drop_undeclared_prefix(name));
        Ok(attributes)
    }

    fn element(&mut self, key: &str, value: &Value) -> Result<()> {
        let no_members = Object::default();
        let object = value.as_object().unwrap_or(&no_members);
        let outer = self.namespaces.len();
        let mut attributes = self.attributes(object)?;
        let mut name = if key == VALUES { "json:values".to_owned() } else { encode_name(key) };
        // Without its prefix the element is in no namespace, whatever the default one is.
        let has_default = self.uri("").is_some_and(|uri| !uri.is_empty());
        if self.drop_undeclared_prefix(&mut name) && has_default && object.get_exact("@xmlns").is_none() {
            attributes.push(("xmlns".to_owned(), String::new()));
        }
        self.out.start(&name);
        attributes.iter().for_each(|(name, value)| markup::push_attribute(&mut self.out.xml, name, value));
        match value {
            Value::Null | Value::Object(_) => _ = self.children(object)?,
            Value::Array(items) => {
                self.out.content();
                items.iter().try_for_each(|item| self.node(key, item).map(drop))?;
            }
            _ => markup::push_text(self.out.content(), &scalar(key, value)?),
        }
        self.out.end(&name);
        self.namespaces.truncate(outer);
        Ok(())
    }

    /// Writes the members that aren't attributes, and gives how many elements they made.
    fn children(&mut self, object: &Object) -> Result<usize> {
        let mut elements = 0;
        for (key, value) in object.iter().filter(|(key, _)| !key.starts_with('@') && !METADATA.contains(&&***key)) {
            for value in value.as_array().unwrap_or(std::slice::from_ref(value)) {
                elements += usize::from(self.node(key, value)?);
            }
        }
        Ok(elements)
    }

    /// Writes a node, and says whether it is an element.
    fn node(&mut self, key: &str, value: &Value) -> Result<bool> {
        let xml = self.out.content();
        match (key, value) {
            ("", _) => fail!("XML has no name for a property whose key is empty"),
            (TEXT | KEPT_SPACE | "#whitespace", _) => markup::push_text(xml, &scalar(key, value)?),
            (CDATA, _) => markup::push_cdata(xml, &scalar(key, value)?),
            (DECLARATION, Value::Object(settings)) => write::declaration(xml, &declaration(settings)?),
            (_, Value::Object(parts)) if key.eq_ignore_ascii_case(DOCTYPE) => doctype(parts)?.write(xml),
            _ if key.starts_with('?') => {
                write::instruction(xml, &encode_name(&key[1..]), &instruction_data(key, value)?);
            }
            _ => return self.element(key, value).map(|()| true),
        }
        Ok(false)
    }

    fn uri(&self, prefix: &str) -> Option<&str> {
        self.namespaces.iter().rfind(|(declared, _)| declared == prefix).map(|(_, uri)| uri.as_str())
    }

    /// Says whether the name had one.
    fn drop_undeclared_prefix(&self, name: &mut String) -> bool {
        let is_declared = |prefix| matches!(prefix, "xml" | "xmlns") || self.uri(prefix).is_some();
        let colon = name.find(':').filter(|&colon| !is_declared(&name[..colon]) && name.rfind(':') == Some(colon));
        colon.inspect(|&colon| name.replace_range(..=colon, "")).is_some()
    }
}

fn declaration(settings: &Object) -> Result<Vec<(&'static str, String)>> {
    ["version", "encoding", "standalone"].into_iter().map(|name| Ok((name, setting(settings, name)?))).collect()
}

/// Json.NET leaves out the internal subset too, so data can't declare entities.
fn doctype(parts: &Object) -> Result<Doctype> {
    let (name, public, system) = (setting(parts, "name")?, setting(parts, "public")?, setting(parts, "system")?);
    if name.is_empty() || [&public, &system].iter().any(|id| id.contains('"') && id.contains('\'')) {
        fail!("'{DOCTYPE}' needs a '@name', and its ids can't hold both kinds of quotes");
    }
    Ok(Doctype::new(encode_name(&name), public, system))
}

fn instruction_data(key: &str, value: &Value) -> Result<String> {
    let data = scalar(key, value)?;
    if data.contains("?>") {
        fail!("{} can't hold '?>'", quoted(key));
    }
    Ok(data)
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
