//! Checks a document against a schema, and learns each element's type on the way.

use std::collections::HashSet;

use xpath::Document;

use super::content::{Taker, match_children};
use super::identity::Table;
use super::simple::Variety;
use super::{Attribute, Declaration, Preset, Processing, Schema, Simple, Type, TypeId};
use crate::error::{Result, alternatives, quoted};
use crate::xml::{self, Element, XSI};
use crate::{ReaderSettings, Violation, stop};

const MAX_VIOLATIONS: usize = 100;

/// What the schema says of each element of a document.
#[derive(Default)]
pub(crate) struct Assessed<'s>(Vec<Assessment<'s>>);

/// The default is for an element that the schema says nothing of.
#[derive(Clone, Copy, Default)]
pub(crate) struct Assessment<'s> {
    pub type_id: TypeId,
    /// Whether it could have siblings of its name.
    pub repeats: bool,
    /// What it means when it is empty.
    pub preset: Option<&'s str>,
}

pub(super) struct Validator<'s> {
    pub schema: &'s Schema,
    pub assessed: Assessed<'s>,
    pub tables: Vec<Table<'s>>,
    ids: HashSet<String>,
    id_references: Vec<(usize, String)>,
    /// With their offsets in the document.
    problems: Vec<(usize, String)>,
}

impl Schema {
    /// Gives the first hundred things that are wrong with a document. It is an error if that isn't XML at all.
    pub fn validate(&self, document: &Document) -> Result<Vec<Violation>> {
        Ok(self.assess(document.text(), xml::parse(document, ReaderSettings::default())?.root_element())?.1)
    }

    pub(crate) fn assess(&self, text: &str, root: Element) -> Result<(Assessed<'_>, Vec<Violation>)> {
        let mut validator = Validator {
            schema: self,
            assessed: Assessed::default(),
            tables: Vec::new(),
            ids: HashSet::new(),
            id_references: Vec::new(),
            problems: Vec::new(),
        };
        match self.global_elements.get(root.name()) {
            Some(&id) => validator.element(root, &self.elements[id], false),
            None => {
                let known = alternatives(self.roots.iter().map(|&id| self.elements[id].name.in_full()).collect());
                let known = if known.is_empty() { "no element" } else { &known };
                validator.report(root, format!("the root is {}, but the schema has {known}", root.name().in_full()));
            }
        }
        stop::check()?;
        let Validator { assessed, ids, id_references, mut problems, .. } = validator;
        let dangling = id_references.into_iter().filter(|(_, id)| !ids.contains(id));
        problems.extend(dangling.map(|(offset, id)| (offset, format!("no element has the ID {}", quoted(&id)))));
        problems.truncate(MAX_VIOLATIONS);
        problems.sort_by_key(|(offset, _)| *offset);
        let located =
            problems.into_iter().map(|(offset, message)| stop::check().map(|()| Violation::at(text, offset, message)));
        Ok((assessed, located.collect::<Result<_>>()?))
    }
}

impl<'s> Assessed<'s> {
    pub fn of(&self, element: Element) -> Assessment<'s> {
        self.0.get(element.index()).copied().unwrap_or_default()
    }
}

impl<'s> Validator<'s> {
    pub fn report(&mut self, element: Element, message: String) {
        if self.problems.len() < MAX_VIOLATIONS {
            self.problems.push((element.offset(), message));
        }
    }

    fn element(&mut self, element: Element, declaration: &'s Declaration, repeats: bool) {
        let name = element.name();
        let type_id = match self.type_of(element, declaration) {
            Ok(type_id) => type_id,
            Err(problem) => return self.report(element, problem),
        };
        let preset = declaration.preset.value.as_deref();
        // Elements are met in the order of their indexes.
        self.assessed.0.resize(element.index(), Assessment::default());
        self.assessed.0.push(Assessment { type_id, repeats, preset });
        let actual = &self.schema.types[type_id];
        let first_table = self.tables.len();

        self.attributes(element, actual);
        if xml::is_nil(element) {
            if !declaration.is_nillable {
                self.report(element, format!("{name} may not be nil"));
            } else if element.has_children() || element.has_text() {
                self.report(element, format!("{name} is nil, but not empty"));
            }
            return;
        }
        if let Some(simple) = &actual.value {
            let text = element.text();
            let text = preset.filter(|_| text.is_empty()).unwrap_or(&text);
            if let Err(problem) = self.value(element, text, simple, &declaration.preset) {
                self.report(element, format!("in {name}, {problem}"));
            }
        } else if !actual.is_mixed && element.has_text() {
            self.report(element, format!("{name} may not have the text {}", quoted(element.text().trim_ascii())));
        }
        self.children(element, actual);
        self.check_constraints(&declaration.constraints, element, first_table);
    }

    fn type_of(&self, element: Element, declaration: &Declaration) -> Result<TypeId, String> {
        let name = element.name();
        let mut type_id = declaration.type_id;
        if let Some(prefixed) = element.attribute(XSI, "type") {
            let named = element.resolve(prefixed).and_then(|name| self.schema.named_types.get(&name).copied());
            type_id = named.filter(|&named| self.schema.derives(named, type_id)).ok_or_else(|| {
                format!("the xsi:type {} is not a type that is derived from that of {name}", quoted(prefixed))
            })?;
            if self.schema.blocks(declaration, type_id) {
                return Err(format!("the schema blocks the xsi:type {} for {name}", quoted(prefixed)));
            }
        }
        if declaration.is_abstract {
            return Err(format!("{name} is abstract, so another element has to stand in its place"));
        }
        if self.schema.types[type_id].is_abstract {
            return Err(format!("the type of {name} is abstract, so xsi:type has to name another"));
        }
        Ok(type_id)
    }

    fn attributes(&mut self, element: Element, actual: &'s Type) {
        for (name, text) in xml::data_attributes(element) {
            let wildcard = actual.any_attribute.as_ref().filter(|wildcard| wildcard.allows(name));
            let global = self.schema.global_attributes.get(name);
            match (actual.attribute(name), wildcard.map(|wildcard| wildcard.processing), global) {
                (None, Some(Processing::Skip), _) | (None, Some(Processing::Lax), None) => {}
                (Some(declared), ..) | (None, Some(_), Some(declared)) => self.attribute(element, declared, text),
                _ => self.report(element, format!("{} may not have the attribute {name}", element.name())),
            }
        }
        for Attribute { name, .. } in actual.attributes.iter().filter(|declared| declared.is_required) {
            if element.attribute(&name.namespace, &name.local).is_none() {
                self.report(element, format!("{} lacks the attribute {name}", element.name()));
            }
        }
    }

    fn attribute(&mut self, element: Element, declared: &Attribute, text: &str) {
        let Some(simple) = &self.schema.types[declared.type_id].value else { return };
        if let Err(problem) = self.value(element, text, simple, &declared.preset) {
            self.report(element, format!("in the attribute {} of {}, {problem}", declared.name, element.name()));
        }
    }

    fn value(&mut self, element: Element, text: &str, simple: &Simple, preset: &Preset) -> Result<(), String> {
        simple.check(text)?;
        if let Some(fixed) = preset.value.as_deref().filter(|_| preset.is_fixed)
            && simple.canonical(text) != simple.canonical(fixed)
        {
            return Err(format!("{} is not the fixed value {}", quoted(text), quoted(fixed)));
        }
        let item = if let Variety::List(item) = &simple.variety { item } else { simple };
        match item.built_in {
            "ID" if !self.ids.insert(text.trim_ascii().to_owned()) => {
                Err(format!("the ID {} is repeated", quoted(text)))
            }
            "QName" if element.resolve(text).is_none() => {
                Err(format!("the prefix of {} is not declared", quoted(text)))
            }
            "IDREF" => {
                self.id_references.extend(text.split_ascii_whitespace().map(|id| (element.offset(), id.to_owned())));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn children(&mut self, element: Element, actual: &'s Type) {
        let matched = match_children(self.schema, actual.content.as_ref(), element);
        if let Some(problem) = matched.problem {
            self.report(element.children().nth(matched.takers.len()).unwrap_or(element), problem);
        }
        for (child, (taker, repeats)) in element.children().zip(matched.takers).take_while(|_| !stop::is_stopped()) {
            match taker {
                Taker::Element(declaration) => self.element(child, declaration, repeats),
                Taker::Wildcard(wildcard) => self.undeclared(child, wildcard.processing),
            }
        }
    }

    fn undeclared(&mut self, element: Element, processing: Processing) {
        match (processing, self.schema.global_elements.get(element.name())) {
            (Processing::Skip, _) => {}
            (_, Some(&id)) => self.element(element, &self.schema.elements[id], false),
            (Processing::Lax, None) => element.children().for_each(|child| self.undeclared(child, processing)),
            (Processing::Strict, None) => {
                self.report(element, format!("the schema doesn't declare {}", element.name().in_full()));
            }
        }
    }
}
