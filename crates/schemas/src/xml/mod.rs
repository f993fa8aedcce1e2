//! XML as a schema sees it: elements, attributes and text.

mod read;
mod write;

use std::fmt;
use std::rc::Rc;

pub(crate) use read::parse;
pub use read::{Dtd, ReaderSettings};
pub use write::{LineEnds, WriterSettings};
pub(crate) use write::{Writer, is_xml_character};

pub(crate) const XS: &str = "http://www.w3.org/2001/XMLSchema";
pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub(crate) const XML: &str = "http://www.w3.org/XML/1998/namespace";
/// Every walk over a document recurses.
pub(crate) const MAX_DEPTH: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    /// Empty for none.
    pub namespace: String,
    pub local: String,
}

#[derive(Debug)]
pub(crate) struct Element {
    pub name: Rc<Name>,
    pub attributes: Vec<(Rc<Name>, String)>,
    pub children: Vec<Element>,
    /// All of the text that is directly inside.
    pub text: String,
    /// Where the element starts in its document.
    pub offset: usize,
    /// How many elements start before it.
    pub index: usize,
    scope: Rc<Scope>,
}

/// The prefixes that an element declares, and those around it.
#[derive(Debug, Default)]
struct Scope {
    prefixes: Vec<(String, String)>,
    outer: Option<Rc<Scope>>,
}

impl Name {
    pub fn new(namespace: &str, local: &str) -> Self {
        Self { namespace: namespace.to_owned(), local: local.to_owned() }
    }

    pub fn is(&self, namespace: &str, local: &str) -> bool {
        self.local == local && self.namespace == namespace
    }

    /// `namespace:local`, as .NET spells a qualified name.
    pub fn qualified(&self) -> String {
        if self.namespace.is_empty() { self.local.clone() } else { format!("{}:{}", self.namespace, self.local) }
    }

    /// Whether a user's `local`, `namespace:local`, `namespace#local` or `{namespace}local` means this name.
    pub fn answers_to(&self, label: &str) -> bool {
        label.strip_suffix(&self.local).is_some_and(|before| {
            let braced = || before.strip_prefix('{')?.strip_suffix('}');
            before.is_empty() || before.strip_suffix([':', '#']).or_else(braced) == Some(&self.namespace)
        })
    }

    /// For a message where the namespace may be what is wrong.
    pub fn in_full(&self) -> String {
        match self.namespace.as_str() {
            "" => format!("{self} in no namespace"),
            namespace => format!("{self} in the namespace '{namespace}'"),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "'{}'", self.local)
    }
}

impl Element {
    pub fn attribute(&self, namespace: &str, local: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name.is(namespace, local)).map(|(_, value)| value.as_str())
    }

    /// The attributes that are data: not those that speak to a validator.
    pub fn data_attributes(&self) -> impl Iterator<Item = (&Name, &str)> {
        self.attributes.iter().filter(|(name, _)| name.namespace != XSI).map(|(name, value)| (&**name, value.as_str()))
    }

    pub fn is_nil(&self) -> bool {
        matches!(self.attribute(XSI, "nil").map(str::trim_ascii), Some("true" | "1"))
    }

    pub fn has_text(&self) -> bool {
        !self.text.trim_ascii().is_empty()
    }

    /// What a `prefix:local` in this element's text or attributes stands for.
    pub fn resolve(&self, prefixed: &str) -> Option<Name> {
        let prefixed = prefixed.trim_ascii();
        let (prefix, local) = prefixed.split_once(':').unwrap_or(("", prefixed));
        let scopes = std::iter::successors(Some(&self.scope), |scope| scope.outer.as_ref());
        let declared = scopes.flat_map(|scope| &scope.prefixes).find(|(declared, _)| declared == prefix);
        match (declared, prefix) {
            (Some((_, namespace)), _) => Some(Name::new(namespace, local)),
            (None, "") => Some(Name::new("", local)),
            (None, "xml") => Some(Name::new(XML, local)),
            (None, _) => None,
        }
    }
}
