//! XML Schema 1.0, compiled: every reference is an index, and every type holds what it inherits.
//!
//! Validation, the JSON form and flat files all walk this one model. `uppsala` checks values against the built-in types
//! and matches patterns; its own validator reads imports from the disk, and doesn't know unions.

mod builtins;
mod compile;
mod complex;
mod content;
mod dates;
mod facets;
mod identity;
mod simple;
mod sources;
mod validate;

use std::collections::HashMap;
use std::sync::Arc;

pub use dates::DateFormats;
pub(crate) use simple::{Family, Simple};
pub use sources::SchemaFile;
pub(crate) use validate::Assessed;

use self::identity::Constraint;
use crate::error::{Result, alternatives, fail, quoted};
use crate::xml::Name;

pub(crate) type ElementId = usize;
pub(crate) type TypeId = usize;

pub(crate) const ANY_TYPE: TypeId = 0;
pub(crate) const ANY_SIMPLE_TYPE: TypeId = 1;
pub(crate) const UNBOUNDED: usize = usize::MAX;

/// A schema with all that it includes and imports.
pub struct Schema {
    pub(crate) elements: Vec<Declaration>,
    pub(crate) types: Vec<Type>,
    pub(crate) named_types: HashMap<Name, TypeId>,
    pub(crate) global_elements: HashMap<Name, ElementId>,
    global_attributes: HashMap<Name, Attribute>,
    /// The global elements in order, those of the first file first.
    roots: Vec<ElementId>,
    pub(crate) notes: Notes,
}

/// The attributes of BizTalk's `schemaInfo`, `recordInfo`, `groupInfo` or `fieldInfo` on a part of the schema.
#[derive(Debug, Clone, Default)]
pub(crate) struct Notes(Arc<[(String, String)]>);

pub(crate) struct Declaration {
    pub name: Name,
    pub type_id: TypeId,
    pub is_nillable: bool,
    pub is_abstract: bool,
    blocked: Blocked,
    pub preset: Preset,
    /// The elements that may stand in its place, directly or through others.
    pub substitutes: Vec<ElementId>,
    constraints: Vec<Constraint>,
    pub notes: Notes,
}

#[derive(Clone)]
pub(crate) struct Attribute {
    pub name: Name,
    pub type_id: TypeId,
    pub is_required: bool,
    pub preset: Preset,
    pub notes: Notes,
}

/// What a `block` keeps from standing in for an element or a type.
#[derive(Clone, Copy, Default)]
struct Blocked {
    extension: bool,
    restriction: bool,
    substitution: bool,
}

/// A `default` or a `fixed` value.
#[derive(Clone)]
pub(crate) struct Preset {
    pub value: Option<String>,
    is_fixed: bool,
}

/// A simple type is one with a `value` and nothing else.
#[derive(Clone, Default)]
pub(crate) struct Type {
    base: Option<TypeId>,
    /// How many types it is made from, which bounds the recursion over it.
    weight: usize,
    is_abstract: bool,
    is_extension: bool,
    blocked: Blocked,
    pub value: Option<Arc<Simple>>,
    pub attributes: Vec<Attribute>,
    pub any_attribute: Option<Wildcard>,
    pub content: Option<Particle>,
    pub is_mixed: bool,
    pub notes: Notes,
}

#[derive(Clone)]
pub(crate) struct Particle {
    pub min: usize,
    pub max: usize,
    pub term: Term,
    pub notes: Notes,
}

#[derive(Clone)]
pub(crate) enum Term {
    Element(ElementId),
    Any(Wildcard),
    Group(Compositor, Arc<[Particle]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compositor {
    Sequence,
    Choice,
    All,
}

#[derive(Clone)]
pub(crate) struct Wildcard {
    namespaces: Vec<String>,
    /// Whether `namespaces` are the ones that are refused.
    is_negated: bool,
    processing: Processing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Processing {
    Strict,
    Lax,
    Skip,
}

impl Schema {
    /// The global element that a user named; else the one that BizTalk's `root_reference` names; else the first.
    pub(crate) fn root(&self, label: Option<&str>) -> Result<&Declaration> {
        let roots = || self.roots.iter().map(|&id| &self.elements[id]);
        let label = label.or(self.notes.get("root_reference"));
        match (roots().find(|root| label.is_none_or(|label| root.name.answers_to(label))), label) {
            (Some(root), _) => Ok(root),
            (None, Some(label)) if !self.roots.is_empty() => {
                let known = alternatives(roots().map(|root| root.name.to_string()).collect());
                fail!("the schema has no root element {}; it has {known}", quoted(label))
            }
            (None, _) => fail!("the schema declares no element"),
        }
    }

    /// An element, then those that may stand in its place.
    pub(crate) fn candidates(&self, id: ElementId) -> impl Iterator<Item = &Declaration> {
        let head = &self.elements[id];
        let substitutes = head.substitutes.iter().map(|&id| &self.elements[id]);
        std::iter::once(head)
            .chain(substitutes.filter(|it| !head.blocked.substitution && !self.blocks(head, it.type_id)))
    }

    /// Whether an element or its type blocks a step by which `derived` comes from that type.
    fn blocks(&self, element: &Declaration, derived: TypeId) -> bool {
        let (own, of_type) = (element.blocked, self.types[element.type_id].blocked);
        let steps = std::iter::successors(Some(derived), |&id| self.types[id].base);
        steps.take_while(|&id| id != element.type_id).any(|id| match self.types[id].is_extension {
            true => own.extension || of_type.extension,
            false => own.restriction || of_type.restriction,
        })
    }

    pub(crate) fn derives(&self, derived: TypeId, base: TypeId) -> bool {
        base == ANY_TYPE || std::iter::successors(Some(derived), |&id| self.types[id].base).any(|id| id == base)
    }
}

impl Notes {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn or(self, other: &Self) -> Self {
        if self.is_empty() { other.clone() } else { self }
    }
}

impl Type {
    pub fn attribute(&self, name: &Name) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == *name)
    }
}

impl Wildcard {
    fn allows(&self, name: &Name) -> bool {
        self.namespaces.contains(&name.namespace) != self.is_negated
    }

    /// Allows what either allows.
    fn union(mut self, other: Self) -> Self {
        let mut namespaces = [self.namespaces.as_slice(), &other.namespaces].concat();
        let is_negated = self.is_negated || other.is_negated;
        namespaces.retain(|namespace| {
            let name = Name::new(namespace, "");
            (self.allows(&name) || other.allows(&name)) != is_negated
        });
        (self.namespaces, self.is_negated) = (namespaces, is_negated);
        self
    }
}
