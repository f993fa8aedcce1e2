//! Reads a stylesheet and all that it includes or imports into one list of declarations.

use std::ops::{Deref, Range};
use std::rc::Rc;

use xpath::{Axis, Kind, Node};

use crate::xslt::model::{Key, Prefixes, SourceLine};
use crate::xslt::{Library, XSLT, library};
use crate::{Error, Result, fail, parse_xml};

/// Modules that each import the next one twice would otherwise have no end.
const MAX_MODULES: usize = 1000;

pub struct Module {
    pub number: usize,
    pub name: String,
    /// Its version is neither 1.0 nor 2.0 or later, so what isn't XSLT 1.0 is an error only when it is reached.
    pub is_forwards_compatible: bool,
    /// It asks which functions or elements there are, so may get by without some that it names.
    pub tests_availability: bool,
    /// The offset of each line's end in its text.
    line_ends: Vec<usize>,
}

/// An element of a stylesheet.
#[derive(Clone)]
pub struct Element {
    pub node: Node,
    pub module: Rc<Module>,
}

pub struct Declaration {
    /// A top-level element, or a literal result element that is the whole stylesheet.
    pub element: Element,
    pub is_whole_stylesheet: bool,
    /// Ends at its own import precedence, and starts at the lowest of what its module imports.
    pub precedences: Range<usize>,
}

pub struct Modules<'a> {
    library: &'a dyn Library,
    /// The modules that are being read, outermost first.
    open: Vec<String>,
    next_precedence: usize,
    pub files: Vec<String>,
    /// From the lowest precedence to the highest.
    pub declarations: Vec<Declaration>,
}

impl<'a> Modules<'a> {
    pub fn read(name: &str, library: &'a dyn Library) -> Result<Self> {
        let mut modules = Self { library, open: vec![], next_precedence: 0, files: vec![], declarations: vec![] };
        modules.import(name).map(|()| modules)
    }

    fn import(&mut self, name: &str) -> Result {
        let (lowest, mut elements) = (self.next_precedence, Vec::new());
        self.include(name, &mut elements)?;
        let precedences = lowest..self.next_precedence;
        self.next_precedence += 1;
        self.declarations.extend(elements.into_iter().map(|element| {
            let is_whole_stylesheet = element.parent().is_some_and(|parent| parent.kind() == Kind::Root);
            Declaration { element, is_whole_stylesheet, precedences: precedences.clone() }
        }));
        Ok(())
    }

    fn include(&mut self, name: &str, elements: &mut Vec<Element>) -> Result {
        if self.open.iter().any(|open| open.eq_ignore_ascii_case(name)) {
            fail!("'{name}' includes or imports itself");
        }
        let top = self.parse(name)?;
        if top.xsl_name().is_none() {
            elements.push(top);
            return Ok(());
        }
        self.open.push(name.to_owned());
        for element in top.elements() {
            let target = || library::resolve(name, element.required("href")?.as_str());
            element.locate(match element.xsl_name() {
                Some("import") => target().and_then(|target| self.import(&target)),
                Some("include") => target().and_then(|target| self.include(&target, elements)),
                _ => {
                    elements.push(element.clone());
                    Ok(())
                }
            })?;
        }
        self.open.pop();
        Ok(())
    }

    fn parse(&mut self, name: &str) -> Result<Element> {
        if self.files.len() >= MAX_MODULES {
            fail!("it includes and imports over {MAX_MODULES} stylesheets");
        }
        let text = library::read(self.library, name)?;
        let tree =
            parse_xml(&text, &|_| false).map_err(|error| Error::new(format!("'{name}' is not valid XML: {error}")))?;
        let root = tree.root(0);
        let version = |top: &Node| match top.name() {
            name if name.is(XSLT, "stylesheet") || name.is(XSLT, "transform") => top.attribute("", "version"),
            name if name.namespace == XSLT => None,
            _ => top.attribute(XSLT, "version"),
        };
        let Some((node, version)) = root.children().find_map(|top| version(&top).map(|version| (top, version))) else {
            fail!("'{name}' is not XSLT: it must be an xsl:stylesheet with a version, in the namespace {XSLT}");
        };
        let number: f64 = version.as_str().trim().parse().unwrap_or(1.0);
        let module = Module {
            number: self.files.len(),
            name: name.to_owned(),
            is_forwards_compatible: number != 1.0,
            tests_availability: text.contains("function-available") || text.contains("element-available"),
            line_ends: text.match_indices('\n').map(|(offset, _)| offset).collect(),
        };
        self.files.push(name.to_owned());
        let top = Element { node, module: Rc::new(module) };
        // The same expression can mean something else in a later version, so such a map would go wrong silently.
        if (2.0..5.0).contains(&number) {
            return top.locate(Err(Error::unsupported(format!("it is written in XSLT {}", version.as_str()))));
        }
        Ok(top)
    }
}

impl Deref for Element {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

impl Element {
    pub fn place(&self) -> SourceLine {
        let offset = self.as_element().map_or(0, xpath::Element::offset);
        let lines_before = self.module.line_ends.partition_point(|&end| end < offset);
        SourceLine { file: self.module.number, line: lines_before as u32 + 1 }
    }

    pub fn locate<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(&self.module.name, self.place().line))
    }

    /// Its local name, if it is one of XSLT's.
    pub fn xsl_name(&self) -> Option<&str> {
        (self.name().namespace == XSLT).then(|| self.name().local.as_str())
    }

    pub fn beside(&self, node: Node) -> Self {
        Self { node, module: self.module.clone() }
    }

    pub fn elements(&self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind() == Kind::Element).map(|child| self.beside(child))
    }

    pub fn get(&self, attribute: &str) -> Option<xpath::Text> {
        self.attribute("", attribute).map(|attribute| attribute.text())
    }

    pub fn required(&self, attribute: &str) -> Result<xpath::Text> {
        self.get(attribute).ok_or_else(|| Error::new(format!("{} needs the attribute '{attribute}'", self.name())))
    }

    pub fn flag(&self, attribute: &str) -> Result<Option<bool>> {
        match self.get(attribute).as_deref().map(str::trim) {
            Some("yes") => Ok(Some(true)),
            Some("no") => Ok(Some(false)),
            Some(other) if !self.module.is_forwards_compatible => {
                fail!("'{attribute}' must be 'yes' or 'no', not '{other:.40}'")
            }
            _ => Ok(None),
        }
    }

    pub fn prefixes(&self) -> Prefixes {
        Prefixes(self.along(Axis::Namespace).map(|it| (it.name().local.clone(), it.as_str().to_owned())).collect())
    }

    /// The expanded name in an attribute that it must have.
    pub fn key(&self, attribute: &str) -> Result<Key> {
        self.prefixes().key(&self.required(attribute)?)
    }

    /// One of the attributes that have the `xsl` prefix only on elements that are not XSLT's.
    pub fn control(&self, attribute: &str) -> xpath::Text {
        let namespace = if self.xsl_name().is_some() { "" } else { XSLT };
        self.attribute(namespace, attribute).map(|attribute| attribute.text()).unwrap_or_default()
    }

    /// The URIs of the prefixes that an attribute lists, here and further out.
    pub fn listed_namespaces(&self, attribute: &str) -> Result<Vec<String>> {
        let mut uris = Vec::new();
        for holder in self.along(Axis::AncestorOrSelf).map(|holder| self.beside(holder)) {
            for prefix in holder.control(attribute).split_ascii_whitespace() {
                uris.push(holder.prefixes().uri(if prefix == "#default" { "" } else { prefix })?.to_owned());
            }
        }
        Ok(uris)
    }
}
