//! From JSON to XML, with the elements in the schema's order.

use std::borrow::Cow;
use std::collections::VecDeque;

use serde_json::{Map, Value};
use xpath::Document;

use super::{ATTRIBUTE_MARK, TEXT_KEY, TYPE_KEY};
use crate::error::{Result, alternatives, fail, quoted};
use crate::xml::{MAX_DEPTH, Name, Writer, XSI};
use crate::xsd::{ANY_TYPE, Compositor, Declaration, Particle, Term, Type, TypeId};
use crate::{DateFormats, Encoded, Error, Schema, Violation, WriterSettings};

#[derive(Debug, Clone, Default)]
pub struct ComposeOptions {
    /// Needed only where the schema has several global elements, and the first isn't meant.
    pub root: Option<String>,
    /// The format of the content's dates and times, for those that aren't as XML spells them.
    pub dates: Option<(String, DateFormats)>,
    pub writer: WriterSettings,
}

#[derive(Debug, Clone)]
pub struct Composed {
    pub xml: Encoded,
    /// What the schema has against the document.
    pub violations: Vec<Violation>,
}

struct Composer<'a> {
    schema: &'a Schema,
    options: &'a ComposeOptions,
    writer: Writer<'a>,
    path: Vec<String>,
}

/// An element that is to be written.
struct Planned<'a> {
    name: Cow<'a, Name>,
    declaration: Option<&'a Declaration>,
    value: &'a Value,
}

/// Deals an object's members out to the particles of its type.
struct Dealer<'a> {
    schema: &'a Schema,
    members: Vec<Member<'a>>,
    planned: Vec<Planned<'a>>,
    known: Vec<&'a Name>,
    /// Where in `planned` an `xs:any` first has room.
    open_place: Option<usize>,
}

struct Member<'a> {
    key: &'a str,
    value: &'a Value,
    /// What hasn't been dealt yet, once an element has claimed the member.
    left: Option<VecDeque<&'a Value>>,
}

impl Schema {
    pub fn from_json(&self, content: &Value, options: &ComposeOptions) -> Result<Composed> {
        let root = self.root(options.root.as_deref())?;
        let mut composer = Composer { schema: self, options, writer: Writer::new(&options.writer), path: Vec::new() };
        if let Err(error) = composer.element(&Planned::new(root, content)) {
            fail!("at /{}, {error}", composer.path.join("/"));
        }
        let document = Document::from(composer.writer.finish());
        let violations = self.validate(&document)?;
        Ok(Composed { xml: Encoded { text: document.into_text(), encoding: options.writer.encoding }, violations })
    }
}

impl<'a> Planned<'a> {
    fn new(declaration: &'a Declaration, value: &'a Value) -> Self {
        Self { name: Cow::Borrowed(&declaration.name), declaration: Some(declaration), value }
    }
}

impl<'a> Composer<'a> {
    fn element(&mut self, element: &Planned<'a>) -> Result<()> {
        if self.path.len() == MAX_DEPTH {
            fail!("the content is nested over {MAX_DEPTH} deep");
        }
        self.path.push(element.name.local.clone());
        self.writer.start(&element.name)?;
        let declared = element.declaration.map_or(ANY_TYPE, |declaration| declaration.type_id);
        let is_nillable = element.declaration.is_some_and(|declaration| declaration.is_nillable);
        let mut children = Vec::new();
        match element.value {
            Value::Object(members) => {
                let type_id = self.derived_type(declared, &element.name, members)?;
                let actual = &self.schema.types[type_id];
                self.attributes(actual, members)?;
                children = Dealer::deal(self.schema, actual, members)?;
                members.get(TEXT_KEY).map(|text| self.text(type_id, text, is_nillable)).transpose()?;
            }
            Value::Array(items) => {
                let Some(listed) = self.schema.listed_element(&self.schema.types[declared]) else {
                    fail!("the content has an array, but {} is not a list", element.name);
                };
                children.extend(items.iter().map(|item| Planned::new(listed, item)));
            }
            value => self.text(declared, value, is_nillable)?,
        }
        children.iter().try_for_each(|child| self.element(child))?;
        self.writer.end()?;
        self.path.pop();
        Ok(())
    }

    fn derived_type(&mut self, declared: TypeId, element: &Name, members: &Map<String, Value>) -> Result<TypeId> {
        let Some(label) = members.get(TYPE_KEY).and_then(Value::as_str) else { return Ok(declared) };
        let named = self.schema.named_types.iter().filter(|(name, _)| name.answers_to(label));
        let Some((name, &id)) = named.filter(|(_, id)| self.schema.derives(**id, declared)).max_by_key(|(_, id)| **id)
        else {
            fail!("{} is not a type that is derived from that of {element}", quoted(label));
        };
        let prefixed = self.writer.prefix(&name.namespace)? + &name.local;
        self.writer.attribute(&Name::new(XSI, "type"), &prefixed)?;
        Ok(id)
    }

    fn attributes(&mut self, actual: &Type, members: &Map<String, Value>) -> Result<()> {
        for (key, value) in members.iter().filter(|(key, value)| *key != TYPE_KEY && !value.is_null()) {
            let Some(label) = key.strip_prefix(ATTRIBUTE_MARK) else { continue };
            let (name, type_id) = match actual.attributes.iter().find(|declared| declared.name.answers_to(label)) {
                Some(declared) => (declared.name.clone(), declared.type_id),
                None if actual.any_attribute.is_some() => (name_of(label), ANY_TYPE),
                None => fail!("the schema has no attribute {}", quoted(label)),
            };
            self.writer.attribute(&name, &self.spell(type_id, value)?)?;
        }
        Ok(())
    }

    fn text(&mut self, type_id: TypeId, value: &Value, is_nillable: bool) -> Result<()> {
        match value {
            Value::Null if is_nillable => self.writer.attribute(&Name::new(XSI, "nil"), "true"),
            _ => self.writer.text(&self.spell(type_id, value)?),
        }
    }

    fn spell<'v>(&self, type_id: TypeId, value: &'v Value) -> Result<Cow<'v, str>> {
        let family = self.schema.types[type_id].value.as_ref().map(|simple| simple.family);
        Ok(match value {
            Value::Null => "".into(),
            Value::Bool(flag) => flag.to_string().into(),
            // Unlike JSON, Rust writes no exponent and no `.0`, which xs:decimal and xs:int would refuse.
            Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string().into(),
            Value::Number(number) => number.to_string().into(),
            Value::String(text) => match (&self.options.dates, family.filter(|family| family.is_temporal())) {
                (Some((format, dates)), Some(family)) => {
                    dates.to_xml(text, format, family).map_or(text.into(), Cow::Owned)
                }
                _ => text.into(),
            },
            Value::Array(_) | Value::Object(_) => fail!("the content has an array or an object where text is needed"),
        })
    }
}

impl<'a> Dealer<'a> {
    fn deal(schema: &'a Schema, actual: &'a Type, object: &'a Map<String, Value>) -> Result<Vec<Planned<'a>>> {
        let members = object.iter().filter(|(key, _)| !key.starts_with(ATTRIBUTE_MARK) && *key != TEXT_KEY);
        let members = members.map(|(key, value)| Member { key, value, left: None }).collect();
        let mut dealer = Self { schema, members, planned: Vec::new(), known: Vec::new(), open_place: None };
        actual.content.iter().for_each(|content| dealer.particle(content, false));

        let mut undeclared = Vec::new();
        for Member { key, value, left } in dealer.members {
            match left {
                Some(left) if left.is_empty() => {}
                Some(_) => fail!("the schema has no room for {} here, or for so many", quoted(key)),
                None if value.is_null() => {}
                None if dealer.open_place.is_some() => {
                    let name = name_of(key);
                    let declaration = schema.global_elements.get(&name).map(|&id| &schema.elements[id]);
                    let planned = |value| Planned { name: Cow::Owned(name.clone()), declaration, value };
                    undeclared.extend(items(value).iter().map(planned));
                }
                None => return Err(unknown(key, &dealer.known)),
            }
        }
        let place = dealer.open_place.unwrap_or_default();
        dealer.planned.splice(place..place, undeclared);
        Ok(dealer.planned)
    }

    fn particle(&mut self, particle: &'a Particle, is_in_repeat: bool) {
        let repeats = is_in_repeat || particle.max > 1;
        for _ in 0..particle.max {
            let before = self.planned.len();
            match &particle.term {
                Term::Element(id) => {
                    let next = self.schema.candidates(*id).find_map(|declaration| self.take(declaration, repeats));
                    self.planned.extend(next);
                }
                Term::Any(_) => _ = self.open_place.get_or_insert(before),
                Term::Group(compositor, members) => {
                    for member in members.iter() {
                        self.particle(member, repeats);
                        if *compositor == Compositor::Choice && self.planned.len() > before {
                            break;
                        }
                    }
                }
            }
            if self.planned.len() == before || crate::stop::is_stopped() {
                break;
            }
        }
    }

    fn take(&mut self, declaration: &'a Declaration, repeats: bool) -> Option<Planned<'a>> {
        let Some(member) = self.members.iter_mut().find(|member| declaration.name.answers_to(member.key)) else {
            self.known.push(&declaration.name);
            return None;
        };
        let is_list = !repeats && self.schema.listed_element(&self.schema.types[declaration.type_id]).is_some();
        let values = if is_list { std::slice::from_ref(member.value) } else { items(member.value) };
        let left = member
            .left
            .get_or_insert_with(|| values.iter().filter(|value| declaration.is_nillable || !value.is_null()).collect());
        left.pop_front().map(|value| Planned::new(declaration, value))
    }
}

fn unknown(key: &str, unused: &[&Name]) -> Error {
    let mut unused: Vec<_> = unused.iter().map(ToString::to_string).collect();
    unused.sort();
    unused.dedup();
    let hint = if unused.is_empty() { String::new() } else { format!("; it has room for {}", alternatives(unused)) };
    Error(format!("the schema has no place for {}{hint}", quoted(key)))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn name_of(label: &str) -> Name {
    let (namespace, local) = label.rsplit_once(':').unwrap_or(("", label));
    Name::new(namespace, local)
}
