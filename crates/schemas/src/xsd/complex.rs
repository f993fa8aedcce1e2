//! Compiles complex types: their attributes and their content models.

use super::compile::Compiler;
use super::sources::Part;
use super::{
    ANY_SIMPLE_TYPE, ANY_TYPE, Attribute, Compositor, Notes, Particle, Processing, Term, Type, UNBOUNDED, Wildcard,
    facets,
};
use crate::error::Result;
use crate::xml::XML;

const GROUPS: [&str; 4] = ["sequence", "choice", "all", "group"];

impl<'s> Compiler<'s> {
    pub fn complex_type(&mut self, part: Part<'s>) -> Result<Type> {
        let wrapper = part.part(&["simpleContent", "complexContent"]);
        let derivation = wrapper.and_then(|wrapper| wrapper.part(&["extension", "restriction"]));
        let base_id = derivation.map(|derivation| self.type_of(derivation, "base")).transpose()?.flatten();
        let base = base_id.filter(|&id| id != ANY_TYPE).map(|id| self.defined(id)).transpose()?.unwrap_or_default();
        self.spend(part, base.attributes.len())?;
        let body = derivation.unwrap_or(part);
        let extends = body.kind() == "extension";

        let own = body.part(&GROUPS).map(|group| self.particle(group)).transpose()?;
        let content = match (base.content.filter(|_| extends), own) {
            (Some(inherited), Some(own)) => {
                let term = Term::Group(Compositor::Sequence, [inherited, own].into());
                Some(Particle { min: 1, max: 1, term, notes: Notes::default() })
            }
            (inherited, own) => inherited.or(own),
        };
        let value = match base.value {
            Some(value) if !extends => Some(facets::restrict(&value, body)?.into()),
            value => value,
        };
        let mut defined = Type {
            base: base_id,
            weight: base.weight + 1,
            is_abstract: part.flag("abstract"),
            is_extension: extends,
            blocked: part.blocked(),
            value,
            attributes: base.attributes,
            any_attribute: base.any_attribute.filter(|_| extends),
            content,
            is_mixed: part.flag("mixed") || wrapper.is_some_and(|it| it.flag("mixed")) || (extends && base.is_mixed),
            notes: part.notes().or(&base.notes),
        };
        self.add_attributes(body, &mut defined)?;
        Ok(defined)
    }

    fn add_attributes(&mut self, holder: Part<'s>, defined: &mut Type) -> Result<()> {
        for part in holder.parts() {
            match part.kind() {
                "attribute" => {
                    self.spend(part, 1)?;
                    let attribute = self.attribute(part)?;
                    defined.attributes.retain(|inherited| inherited.name != attribute.name);
                    defined.attributes.extend((part.get("use") != Some("prohibited")).then_some(attribute));
                }
                "attributeGroup" => {
                    let group = self.global("attributeGroup", part, part.require("ref")?)?;
                    self.nested(part, |compiler| compiler.add_attributes(group, defined))?;
                }
                "anyAttribute" => {
                    defined.any_attribute =
                        Some(defined.any_attribute.take().into_iter().fold(wildcard(part), Wildcard::union));
                }
                "assert" | "openContent" => {
                    return Err(part.error(format!("xs:{} is not part of XML Schema 1.0", part.kind())));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn attribute(&mut self, part: Part<'s>) -> Result<Attribute> {
        let (name, declaration) = match part.get("ref") {
            None => (part.name()?, part),
            // The schema of `xml:lang` and its kin is on the web, and says little.
            Some(prefixed) if part.resolve(prefixed)?.namespace == XML => (part.resolve(prefixed)?, part),
            Some(prefixed) => (part.resolve(prefixed)?, self.global("attribute", part, prefixed)?),
        };
        Ok(Attribute {
            name,
            type_id: self.type_of(declaration, "type")?.unwrap_or(ANY_SIMPLE_TYPE),
            is_required: part.get("use") == Some("required"),
            preset: Some(part.preset()).filter(|own| own.value.is_some()).unwrap_or_else(|| declaration.preset()),
            notes: part.notes().or(&declaration.notes()),
        })
    }

    fn particle(&mut self, part: Part<'s>) -> Result<Particle> {
        let term = self.nested(part, |compiler| compiler.term(part))?;
        let min = part.count("minOccurs")?.unwrap_or(1);
        let max =
            if part.get("maxOccurs") == Some("unbounded") { UNBOUNDED } else { part.count("maxOccurs")?.unwrap_or(1) };
        if min > max && max > 0 {
            return Err(part.error(format!("minOccurs is {min}, which is more than maxOccurs")));
        }
        Ok(Particle { min: min.min(max), max, term, notes: part.notes() })
    }

    fn term(&mut self, part: Part<'s>) -> Result<Term> {
        let compositor = match (part.kind(), part.get("ref")) {
            ("element", Some(prefixed)) => {
                return self.element(self.global("element", part, prefixed)?).map(Term::Element);
            }
            ("element", None) => return self.element(part).map(Term::Element),
            ("any", _) => return Ok(Term::Any(wildcard(part))),
            ("group", _) => {
                let group = self.global("group", part, part.require("ref")?)?;
                return match group.part(&GROUPS[..3]) {
                    Some(model) => self.term(model),
                    None => Err(group.error("xs:group needs a sequence, a choice or an all".to_owned())),
                };
            }
            ("sequence", _) => Compositor::Sequence,
            ("choice", _) => Compositor::Choice,
            ("all", _) => Compositor::All,
            (kind, _) => return Err(part.error(format!("xs:{kind} can't be in a group"))),
        };
        let members = part.parts().filter(|member| member.kind() != "annotation");
        Ok(Term::Group(compositor, members.map(|member| self.particle(member)).collect::<Result<_>>()?))
    }
}

fn wildcard(part: Part) -> Wildcard {
    let target = part.source.namespace.as_str();
    let (is_negated, namespaces) = match part.get("namespace").map_or("##any", str::trim) {
        "##any" => (true, ""),
        "##other" => (true, "##targetNamespace ##local"),
        listed => (false, listed),
    };
    let namespaces = namespaces.split_ascii_whitespace().map(|namespace| match namespace {
        "##targetNamespace" => target.to_owned(),
        "##local" => String::new(),
        _ => namespace.to_owned(),
    });
    let processing = match part.get("processContents") {
        Some("lax") => Processing::Lax,
        Some("skip") => Processing::Skip,
        _ => Processing::Strict,
    };
    Wildcard { namespaces: namespaces.collect(), is_negated, processing }
}
