//! From a schema's files to its model: global names, elements and simple types.

use std::collections::HashMap;
use std::sync::Arc;

use super::builtins::BUILT_INS;
use super::identity::Constraint;
use super::simple::Variety;
use super::sources::{Identity, Part, Sources};
use super::{ANY_SIMPLE_TYPE, ANY_TYPE, Declaration, ElementId, Schema, SchemaFile, Simple, Type, TypeId, facets};
use crate::error::{Result, alternatives};
use crate::xml::Name;

/// How far a definition may reach through others. One that reaches itself ends here too.
const MAX_NESTING: usize = 64;
const MAX_WEIGHT: usize = 256;
/// Groups are written out wherever they are used, so a small schema could otherwise grow without end.
const MAX_STEPS: usize = 1_000_000;

pub(super) struct Compiler<'s> {
    /// By kind, with both kinds of type under `type`.
    globals: HashMap<(&'s str, Name), Part<'s>>,
    missing: &'s [String],
    /// The id of each element and type that has been met.
    ids: HashMap<Identity, usize>,
    elements: Vec<Declaration>,
    /// A type gets its id when it is met and its definition later, so elements may nest without end.
    types: Vec<Slot<'s>>,
    nesting: usize,
    steps: usize,
}

enum Slot<'s> {
    Waiting(Part<'s>),
    Defined(Box<Type>),
}

impl Schema {
    /// `find` is given the name of a file and a `schemaLocation` in it. It may fail with a reason.
    pub fn compile(file: SchemaFile, find: impl Fn(&str, &str) -> Result<Option<SchemaFile>, String>) -> Result<Self> {
        let sources = Sources::load(file, find)?;
        let mut compiler = Compiler {
            globals: HashMap::new(),
            missing: &sources.missing,
            ids: HashMap::new(),
            elements: Vec::new(),
            types: BUILT_INS.0.iter().map(|built_in| Slot::Defined(built_in.clone().into())).collect(),
            nesting: 0,
            steps: 0,
        };
        let mut globals = Vec::new();
        for part in sources.files.iter().flat_map(|file| file.schema().parts()) {
            let kind = if part.kind().ends_with("Type") { "type" } else { part.kind() };
            if part.get("name").is_some() {
                let name = part.name()?;
                if compiler.globals.insert((kind, name.clone()), part).is_some() {
                    return Err(part.error(format!("the {kind} {name} is declared twice")));
                }
                globals.push((kind, name, part));
            }
        }

        let mut schema = Self {
            elements: Vec::new(),
            types: Vec::new(),
            named_types: BUILT_INS.1.clone(),
            global_elements: HashMap::new(),
            global_attributes: HashMap::new(),
            roots: Vec::new(),
            notes: sources.files[0].schema().notes(),
        };
        for (kind, name, part) in globals {
            match kind {
                "type" => _ = schema.named_types.insert(name, compiler.type_id(part)),
                "attribute" => _ = schema.global_attributes.insert(name, compiler.attribute(part)?),
                "element" => {
                    let id = compiler.element(part)?;
                    compiler.substitute(id, part)?;
                    schema.global_elements.insert(name, id);
                    schema.roots.push(id);
                }
                _ => {}
            }
        }
        while schema.types.len() < compiler.types.len() {
            schema.types.push(compiler.defined(schema.types.len())?);
        }
        schema.elements = compiler.elements;
        Ok(schema)
    }
}

impl<'s> Compiler<'s> {
    /// Does a step that may lead back to itself.
    pub fn nested<T>(&mut self, part: Part, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(part.error(format!("a definition contains itself, or nests over {MAX_NESTING} deep")));
        }
        self.spend(part, 1)?;
        self.nesting += 1;
        let result = step(self);
        self.nesting -= 1;
        result
    }

    pub fn spend(&mut self, part: Part, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(part.error(format!("the schema has over {MAX_STEPS} parts once its groups are written out")));
        }
        Ok(())
    }

    pub fn global(&self, kind: &'s str, user: Part<'s>, prefixed: &str) -> Result<Part<'s>> {
        let name = user.resolve(prefixed)?;
        self.globals.get(&(kind, name.clone())).copied().ok_or_else(|| {
            let hint = match alternatives(self.missing.iter().map(|location| format!("'{location}'")).collect()) {
                files if files.is_empty() => files,
                files => format!("; it may be in {files}, which is imported but missing"),
            };
            user.error(format!("the {kind} {} is not declared{hint}", name.in_full()))
        })
    }

    pub fn element(&mut self, part: Part<'s>) -> Result<ElementId> {
        if let Some(&id) = self.ids.get(&part.identity()) {
            return Ok(id);
        }
        let type_id = match (self.type_of(part, "type")?, self.head(part)?) {
            (Some(own), _) => own,
            (None, Some(head)) => {
                let head = self.nested(part, |compiler| compiler.element(head))?;
                self.elements[head].type_id
            }
            (None, None) => ANY_TYPE,
        };
        let constraints = part.parts().filter(|part| matches!(part.kind(), "key" | "keyref" | "unique"));
        self.elements.push(Declaration {
            name: part.name()?,
            type_id,
            is_nillable: part.flag("nillable"),
            is_abstract: part.flag("abstract"),
            blocked: part.blocked(),
            preset: part.preset(),
            substitutes: Vec::new(),
            constraints: constraints.map(Constraint::compile).collect::<Result<_>>()?,
            notes: part.notes(),
        });
        self.ids.insert(part.identity(), self.elements.len() - 1);
        Ok(self.elements.len() - 1)
    }

    fn head(&self, element: Part<'s>) -> Result<Option<Part<'s>>> {
        element.get("substitutionGroup").map(|head| self.global("element", element, head)).transpose()
    }

    /// Lets an element stand in for the head of its group, and for that one's.
    fn substitute(&mut self, id: ElementId, member: Part<'s>) -> Result<()> {
        let Some(head) = self.head(member)? else { return Ok(()) };
        let head_id = self.element(head)?;
        self.elements[head_id].substitutes.push(id);
        self.nested(member, |compiler| compiler.substitute(id, head))
    }

    fn type_id(&mut self, part: Part<'s>) -> TypeId {
        *self.ids.entry(part.identity()).or_insert_with(|| {
            self.types.push(Slot::Waiting(part));
            self.types.len() - 1
        })
    }

    fn named_type(&mut self, user: Part<'s>, prefixed: &str) -> Result<TypeId> {
        match BUILT_INS.1.get(&user.resolve(prefixed)?) {
            Some(&id) => Ok(id),
            None => Ok(self.type_id(self.global("type", user, prefixed)?)),
        }
    }

    /// The type that an attribute of the part names, or else the one inside it.
    pub fn type_of(&mut self, part: Part<'s>, attribute: &str) -> Result<Option<TypeId>> {
        match part.get(attribute) {
            Some(prefixed) => self.named_type(part, prefixed).map(Some),
            None => Ok(part.part(&["simpleType", "complexType"]).map(|inline| self.type_id(inline))),
        }
    }

    pub fn defined(&mut self, id: TypeId) -> Result<Type> {
        let part = match &self.types[id] {
            Slot::Defined(defined) => return Ok((**defined).clone()),
            Slot::Waiting(part) => *part,
        };
        let defined = self.nested(part, |compiler| match part.kind() {
            "simpleType" => compiler.simple_type(part),
            _ => compiler.complex_type(part),
        })?;
        if defined.weight > MAX_WEIGHT {
            return Err(part.error(format!("a type is made from over {MAX_WEIGHT} others")));
        }
        self.types[id] = Slot::Defined(defined.clone().into());
        Ok(defined)
    }

    fn simple_type(&mut self, part: Part<'s>) -> Result<Type> {
        let Some(body) = part.part(&["restriction", "list", "union"]) else {
            return Err(part.error("xs:simpleType needs a restriction, a list or a union".to_owned()));
        };
        let mut ids = Vec::new();
        if body.kind() == "union" {
            for member in body.get("memberTypes").unwrap_or_default().split_ascii_whitespace() {
                ids.push(self.named_type(body, member)?);
            }
            ids.extend(body.parts().filter(|part| part.kind() == "simpleType").map(|inline| self.type_id(inline)));
        } else {
            ids.extend(self.type_of(body, if body.kind() == "list" { "itemType" } else { "base" })?);
        }

        let (mut weight, mut used) = (0, Vec::new());
        for &id in &ids {
            let defined = self.defined(id)?;
            weight += defined.weight + 1;
            used.push(defined.value.ok_or_else(|| body.error("a simple type is made from a complex one".to_owned()))?);
        }
        let (base, value) = match (body.kind(), used.first()) {
            (kind, None) => return Err(body.error(format!("xs:{kind} names no type"))),
            ("restriction", Some(base)) => (ids[0], facets::restrict(base, body)?),
            ("list", Some(item)) => (ANY_SIMPLE_TYPE, Simple::list(item.clone())),
            _ => (ANY_SIMPLE_TYPE, Simple { variety: Variety::Union(used), ..Simple::default() }),
        };
        Ok(Type { base: Some(base), weight, value: Some(Arc::new(value)), ..Type::default() })
    }
}
