//! The files of a schema, and the parts of them that are being compiled.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use xpath::{Document, Tree};

use super::{Blocked, Notes, Preset};
use crate::error::{NOT_SUPPORTED, Result, quoted};
use crate::xml::{self, Element, Name, XS};
use crate::{Dtd, Error, ReaderSettings, Violation};

const BIZTALK: &str = "http://schemas.microsoft.com/BizTalk/2003";
const INFOS: [&str; 4] = ["schemaInfo", "recordInfo", "groupInfo", "fieldInfo"];
const MAX_FILES: usize = 1000;

#[derive(Debug, Clone)]
pub struct SchemaFile {
    /// What tells it from the others, and what messages call it.
    pub name: String,
    pub text: String,
}

pub(super) struct Source {
    name: String,
    document: Document,
    tree: Arc<Tree>,
    /// Its target namespace, or for a file with none, that of the file that includes it.
    pub namespace: String,
}

pub(super) struct Sources {
    pub files: Vec<Source>,
    /// Imports that weren't found. That is no error until something in them is needed.
    pub missing: Vec<String>,
}

/// What tells a part from all others: its file, and its place there.
pub(super) type Identity = (*const Source, usize);

/// An element of a schema's file.
#[derive(Clone, Copy)]
pub(super) struct Part<'s> {
    pub source: &'s Source,
    pub element: Element<'s>,
}

impl Sources {
    pub fn load(first: SchemaFile, find: impl Fn(&str, &str) -> Result<Option<SchemaFile>, String>) -> Result<Self> {
        let mut sources = Self { files: Vec::new(), missing: Vec::new() };
        let mut seen = HashSet::new();
        let mut waiting = VecDeque::from([(first, String::new())]);
        while let Some((file, including_namespace)) = waiting.pop_front() {
            let source = Source::read(file, including_namespace)?;
            if sources.files.iter().any(|known| known.name == source.name && known.namespace == source.namespace) {
                continue;
            }
            for part in source.schema().parts() {
                let Some(location) = part.get("schemaLocation") else { continue };
                let namespace = if part.kind() == "import" { "" } else { &source.namespace };
                let found = find(&source.name, location).map_err(|why| part.error(why))?;
                match (part.kind(), found) {
                    _ if seen.len() > MAX_FILES => {
                        return Err(part.error(format!("the schema is made of over {MAX_FILES} files")));
                    }
                    ("import" | "include", Some(found)) => {
                        if seen.insert((found.name.clone(), namespace.to_owned())) {
                            waiting.push_back((found, namespace.to_owned()));
                        }
                    }
                    ("import", None) => sources.missing.push(location.to_owned()),
                    ("include", None) => return Err(part.error(format!("the included schema '{location}' is missing"))),
                    (kind, _) => return Err(part.error(format!("xs:{kind} {NOT_SUPPORTED}"))),
                }
            }
            sources.files.push(source);
        }
        Ok(sources)
    }
}

impl Source {
    fn read(file: SchemaFile, including_namespace: String) -> Result<Self> {
        let in_file = |error| Error(format!("in '{}', {error}", file.name));
        let document = Document::from(file.text);
        let tree = xml::parse(&document, ReaderSettings { dtd: Dtd::Parse, normalizes: true }).map_err(in_file)?;
        let root = tree.root_element();
        if !root.name().is(XS, "schema") {
            return Err(in_file(Error(format!("the root is {}, not xs:schema", root.name().in_full()))));
        }
        let namespace = root.attribute("", "targetNamespace").map_or(including_namespace, str::to_owned);
        Ok(Self { name: file.name, document, tree, namespace })
    }

    pub fn schema(&self) -> Part<'_> {
        Part { source: self, element: self.tree.root_element() }
    }
}

impl<'s> Part<'s> {
    /// Such as `element` or `complexType`.
    pub fn kind(self) -> &'s str {
        &self.element.name().local
    }

    pub fn identity(self) -> Identity {
        (self.source, self.element.index())
    }

    pub fn get(self, attribute: &str) -> Option<&'s str> {
        self.element.attribute("", attribute)
    }

    pub fn require(self, attribute: &str) -> Result<&'s str> {
        self.get(attribute).ok_or_else(|| self.error(format!("xs:{} needs '{attribute}'", self.kind())))
    }

    pub fn flag(self, attribute: &str) -> bool {
        matches!(self.get(attribute).map(str::trim), Some("true" | "1"))
    }

    pub fn count(self, attribute: &str) -> Result<Option<usize>> {
        let wrong = |text| self.error(format!("'{attribute}' must be a whole number, not {}", quoted(text)));
        self.get(attribute).map(|text| text.trim().parse().map_err(|_| wrong(text))).transpose()
    }

    pub fn parts(self) -> impl Iterator<Item = Self> {
        let parts = self.element.children().filter(|child| child.name().namespace == XS);
        parts.map(move |element| Self { source: self.source, element })
    }

    pub fn part(self, kinds: &[&str]) -> Option<Self> {
        self.parts().find(|part| kinds.contains(&part.kind()))
    }

    /// The name that this part declares.
    pub fn name(self) -> Result<Name> {
        let schema = self.source.schema();
        let is_qualified = match self.kind() {
            _ if self.element.parent().map(Element::index) == Some(schema.element.index()) => true,
            "element" => self.get("form").or(schema.get("elementFormDefault")) == Some("qualified"),
            "attribute" => self.get("form").or(schema.get("attributeFormDefault")) == Some("qualified"),
            _ => true,
        };
        Ok(Name::new(if is_qualified { &self.source.namespace } else { "" }, self.require("name")?.trim()))
    }

    /// The name that a `type`, `ref` or the like refers to.
    pub fn resolve(self, prefixed: &str) -> Result<Name> {
        let undeclared = || self.error(format!("the prefix of {} is not declared", quoted(prefixed)));
        let mut name = self.element.resolve(prefixed).ok_or_else(undeclared)?;
        if name.namespace.is_empty() && self.source.schema().get("targetNamespace").is_none() {
            name.namespace.clone_from(&self.source.namespace);
        }
        Ok(name)
    }

    pub fn blocked(self) -> Blocked {
        let listed = self.get("block").or(self.source.schema().get("blockDefault")).unwrap_or_default();
        let has = |kind| listed.split_whitespace().any(|word| word == kind || word == "#all");
        Blocked { extension: has("extension"), restriction: has("restriction"), substitution: has("substitution") }
    }

    pub fn preset(self) -> Preset {
        let fixed = self.get("fixed");
        Preset { value: fixed.or(self.get("default")).map(str::to_owned), is_fixed: fixed.is_some() }
    }

    pub fn notes(self) -> Notes {
        let annotations = self.parts().filter(|part| part.kind() == "annotation").flat_map(Part::parts);
        let infos = annotations.flat_map(|appinfo| appinfo.element.children());
        let infos = infos.filter(|info| INFOS.iter().any(|local| info.name().is(BIZTALK, local)));
        Notes(infos.flat_map(Element::attributes).map(|(name, value)| (name.local.clone(), value.to_owned())).collect())
    }

    pub fn error(self, message: String) -> Error {
        Error(format!(
            "in '{}', {}",
            self.source.name,
            Violation::at(self.source.document.text(), self.element.offset(), message)
        ))
    }
}
