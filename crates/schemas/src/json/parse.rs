//! From XML to JSON.

use std::collections::HashMap;

use serde_json::{Map, Value};
use xpath::Document;

use super::{ATTRIBUTE_MARK, TEXT_KEY, TYPE_KEY};
use crate::error::{Result, check_size, fail};
use crate::xml::{self, Element, Name, XSI};
use crate::xsd::{ANY_TYPE, Assessed, Family, Simple, TypeId};
use crate::{ReaderSettings, Schema};

#[derive(Debug, Clone, Default)]
pub struct ParseOptions {
    /// The root that the document has to have.
    pub root: Option<String>,
    pub reader: ReaderSettings,
    pub ignores_attributes: bool,
    /// Whether a key is `namespace:name`.
    pub qualifies_names: bool,
}

struct Converter<'a> {
    schema: &'a Schema,
    assessed: Assessed<'a>,
    options: &'a ParseOptions,
    /// Of what the JSON has and the document didn't: defaults, and namespaces in keys.
    added_bytes: usize,
}

impl Schema {
    /// The JSON form of the root's content. The document has to be valid.
    pub fn to_json(&self, document: &Document, options: &ParseOptions) -> Result<Value> {
        let tree = xml::parse(document, options.reader)?;
        let root = tree.root_element();
        if let Some(label) = &options.root {
            let wanted = &self.root(Some(label))?.name;
            if *wanted != *root.name() {
                fail!("the root is {}, not {}", root.name().in_full(), wanted.in_full());
            }
        }
        let (assessed, violations) = self.assess(document.text(), root)?;
        match violations.into_iter().next() {
            Some(violation) => Err(violation.into()),
            None => Converter { schema: self, assessed, options, added_bytes: 0 }.element(root, true),
        }
    }
}

impl Converter<'_> {
    fn element(&mut self, element: Element, is_root: bool) -> Result<Value> {
        let assessment = self.assessed.of(element);
        let actual = &self.schema.types[assessment.type_id];
        let mut members = if self.options.ignores_attributes { Map::new() } else { self.attributes(element)? };
        let is_declared_with_attributes = !self.options.ignores_attributes && !actual.attributes.is_empty();

        if xml::is_nil(element) || actual.value.is_some() || (assessment.type_id == ANY_TYPE && !element.has_children())
        {
            let text = element.text();
            let preset = assessment.preset.filter(|_| text.is_empty());
            self.add(preset.map_or(0, str::len))?;
            let text = preset.unwrap_or(&text);
            let value = if xml::is_nil(element) { Value::Null } else { self.value(assessment.type_id, text) };
            if members.is_empty() && (value.is_null() || !is_declared_with_attributes) {
                return Ok(value);
            }
            members.insert(TEXT_KEY.to_owned(), value);
            return Ok(members.into());
        }
        if !is_root && members.is_empty() && self.schema.listed_element(actual).is_some() {
            return element.children().map(|child| self.element(child, false)).collect();
        }

        if element.has_text() {
            members.insert(TEXT_KEY.to_owned(), element.text().into());
        }
        let mut places = HashMap::new();
        let mut groups: Vec<(String, bool, Vec<Value>)> = Vec::new();
        for child in element.children() {
            let place = *places.entry(self.key(child.name())?).or_insert_with_key(|key| {
                groups.push((key.clone(), self.assessed.of(child).repeats, Vec::new()));
                groups.len() - 1
            });
            groups[place].2.push(self.element(child, false)?);
        }
        for (key, repeats, mut values) in groups {
            members.insert(key, if repeats || values.len() > 1 { values.into() } else { values.remove(0) });
        }
        Ok(members.into())
    }

    fn attributes(&mut self, element: Element) -> Result<Map<String, Value>> {
        let actual = &self.schema.types[self.assessed.of(element).type_id];
        let mut members = Map::new();
        if let Some(name) = element.attribute(XSI, "type").and_then(|prefixed| element.resolve(prefixed))
            && name.namespace != xml::XS
        {
            members.insert(TYPE_KEY.to_owned(), self.key(&name)?.into());
        }
        let absent =
            actual.attributes.iter().filter(|it| element.attribute(&it.name.namespace, &it.name.local).is_none());
        let defaults = absent.filter_map(|declared| Some((&declared.name, declared.preset.value.as_deref()?)));
        for (name, text) in xml::data_attributes(element).chain(defaults) {
            self.add(text.len())?;
            let value = self.value(actual.attribute(name).map_or(ANY_TYPE, |declared| declared.type_id), text);
            let key = format!("{ATTRIBUTE_MARK}{}", self.key(name)?);
            let key = if members.contains_key(&key) { format!("{ATTRIBUTE_MARK}{}", name.qualified()) } else { key };
            if members.insert(key, value).is_some() {
                fail!("{} has two attributes named {name}, which need fully qualified names", element.name());
            }
        }
        Ok(members)
    }

    fn key(&mut self, name: &Name) -> Result<String> {
        let key = if self.options.qualifies_names { name.qualified() } else { name.local.clone() };
        self.add(key.len())?;
        Ok(key)
    }

    fn add(&mut self, bytes: usize) -> Result<()> {
        self.added_bytes += bytes;
        check_size(self.added_bytes)
    }

    fn value(&self, type_id: TypeId, text: &str) -> Value {
        match &self.schema.types[type_id].value {
            Some(simple) => typed(simple, text).unwrap_or_else(|| simple.normalize(text).into()),
            None => text.into(),
        }
    }
}

/// A number that JSON would round stays text.
fn typed(simple: &Simple, text: &str) -> Option<Value> {
    let canonical = simple.canonical(text);
    let float = || canonical.parse::<f64>().ok().filter(|number| number.is_finite());
    match simple.family {
        Family::Boolean => Some((canonical == "true").into()),
        Family::Decimal | Family::Float => match canonical.parse::<i64>() {
            Ok(whole) => Some(whole.into()),
            Err(_) if simple.family == Family::Float => float().map(Value::from),
            Err(_) => {
                float().filter(|number| canonical.contains('.') && number.to_string() == canonical).map(Value::from)
            }
        },
        _ => None,
    }
}
