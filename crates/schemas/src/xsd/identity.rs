//! `xs:unique`, `xs:key` and `xs:keyref`.

use std::collections::HashSet;

use super::sources::Part;
use super::validate::Validator;
use super::{ANY_TYPE, TypeId};
use crate::error::{Result, quoted};
use crate::xml::{self, Element, Name};

/// The values that a key or a uniqueness constraint found below one element.
pub(super) type Table<'s> = (&'s Name, HashSet<Vec<String>>);

pub(super) struct Constraint {
    name: Name,
    is_key: bool,
    refers_to: Option<Name>,
    selector: Vec<Path>,
    fields: Vec<Vec<Path>>,
}

/// One branch of the small XPath that constraints are written in.
struct Path {
    is_at_any_depth: bool,
    steps: Vec<Test>,
    attribute: Option<Test>,
}

/// `*`, `prefix:*` or a name.
struct Test(Option<Name>);

impl Constraint {
    pub fn compile(part: Part) -> Result<Self> {
        let paths = |kind| part.parts().filter(move |part| part.kind() == kind).map(Path::compile);
        Ok(Self {
            name: part.name()?,
            is_key: part.kind() == "key",
            refers_to: part.get("refer").map(|key| part.resolve(key)).transpose()?,
            selector: paths("selector").next().transpose()?.unwrap_or_default(),
            fields: paths("field").collect::<Result<_>>()?,
        })
    }
}

impl Path {
    fn compile(part: Part) -> Result<Vec<Self>> {
        let xpath: String = part.require("xpath")?.split_ascii_whitespace().collect();
        let test = |text: &str| match text {
            "*" => Ok(Test(None)),
            _ if text.is_empty() || text.contains(['[', '(']) || text.contains("::") || text == ".." => {
                Err(part.error(format!("{} is not a path that a constraint may have", quoted(&xpath))))
            }
            _ if text.contains(':') => part.resolve(text).map(|name| Test(Some(name))),
            _ => Ok(Test(Some(Name::new("", text)))),
        };
        let branch = |text: &str| {
            let below = text.strip_prefix(".//");
            let mut path = Self { is_at_any_depth: below.is_some(), steps: Vec::new(), attribute: None };
            for step in below.unwrap_or(text).split('/').filter(|step| *step != ".") {
                match step.strip_prefix('@').or(step.strip_prefix("attribute::")) {
                    Some(attribute) => path.attribute = Some(test(attribute)?),
                    None => path.steps.push(test(step.trim_start_matches("child::"))?),
                }
            }
            Ok(path)
        };
        xpath.split('|').map(branch).collect()
    }

    fn select<'d>(&self, from: Element<'d>) -> Vec<Element<'d>> {
        let mut found = if crate::stop::is_stopped() { Vec::new() } else { vec![from] };
        let mut searched = 0;
        while self.is_at_any_depth && searched < found.len() {
            found.extend(found[searched].children());
            searched += 1;
        }
        self.steps.iter().fold(found, |found, test| {
            found.into_iter().flat_map(Element::children).filter(|child| test.passes(child.name())).collect()
        })
    }
}

impl Test {
    fn passes(&self, name: &Name) -> bool {
        self.0.as_ref().is_none_or(|wanted| wanted == name || wanted.is(&name.namespace, "*"))
    }
}

impl<'s> Validator<'s> {
    /// `first_table` is the first of those that were made inside `scope`.
    pub fn check_constraints(&mut self, constraints: &'s [Constraint], scope: Element, first_table: usize) {
        for constraint in constraints.iter().filter(|constraint| constraint.refers_to.is_none()) {
            let mut table = HashSet::new();
            for (element, values) in self.rows(constraint, scope) {
                if let Some(repeated) = table.replace(values) {
                    let values = quoted(&repeated.join(", "));
                    self.report(element, format!("{values} is repeated, which {} forbids", constraint.name));
                }
            }
            self.tables.push((&constraint.name, table));
        }
        for constraint in constraints {
            let Some(key) = &constraint.refers_to else { continue };
            let mut rows = self.rows(constraint, scope);
            let tables = self.tables[first_table..].iter().filter(|(name, _)| *name == key);
            let known: HashSet<_> = tables.flat_map(|(_, table)| table).collect();
            rows.retain(|(_, values)| !known.contains(values));
            for (element, values) in rows {
                let values = quoted(&values.join(", "));
                self.report(element, format!("{values} is not a value of the key {key}, as {} needs", constraint.name));
            }
        }
    }

    /// The selected elements that have every field.
    fn rows<'d>(&mut self, constraint: &Constraint, scope: Element<'d>) -> Vec<(Element<'d>, Vec<String>)> {
        let mut selected: Vec<_> = constraint.selector.iter().flat_map(|path| path.select(scope)).collect();
        selected.sort_by_key(|element| element.index());
        selected.dedup_by_key(|element| element.index());
        let mut rows = Vec::new();
        for element in selected.into_iter().take_while(|_| !crate::stop::is_stopped()) {
            let fields: Vec<_> = constraint.fields.iter().map(|paths| self.values(paths, element)).collect();
            if fields.iter().all(|values| values.len() == 1) {
                rows.push((element, fields.concat()));
            } else if constraint.is_key || fields.iter().any(|values| values.len() > 1) {
                self.report(
                    element,
                    format!("{} must have one value for each field of {}", element.name(), constraint.name),
                );
            }
        }
        rows
    }

    fn values(&self, paths: &[Path], from: Element) -> Vec<String> {
        let types = &self.schema.types;
        let canonical = |type_id: TypeId, text: &str| match &types[type_id].value {
            Some(simple) => simple.canonical(text).into_owned(),
            None => text.to_owned(),
        };
        let mut values = Vec::new();
        for path in paths {
            for element in path.select(from) {
                let type_id = self.assessed.of(element).type_id;
                match &path.attribute {
                    Some(test) => values.extend(
                        xml::data_attributes(element).filter(|(name, _)| test.passes(name)).map(|(name, text)| {
                            canonical(types[type_id].attribute(name).map_or(ANY_TYPE, |it| it.type_id), text)
                        }),
                    ),
                    None if xml::is_nil(element) => {}
                    None => values.push(canonical(type_id, &element.text())),
                }
            }
        }
        values
    }
}
