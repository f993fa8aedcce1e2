//! The names of elements and attributes.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// An expanded name: what a name means, whatever its prefix. It is displayed in quotes, for a message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// Empty for none.
    pub namespace: String,
    pub local: String,
}

/// A qualified name: a [`Name`] with the prefix that a document gives it. It is displayed as it is written there.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct QName {
    /// Empty for none.
    pub prefix: String,
    name: Name,
}

pub(crate) static NO_NAME: QName =
    QName { prefix: String::new(), name: Name { namespace: String::new(), local: String::new() } };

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

    /// The name with its namespace, for a message where that may be what is wrong.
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

impl QName {
    pub fn new(prefix: &str, local: &str, namespace: &str) -> Arc<Self> {
        Arc::new(Self { prefix: prefix.to_owned(), name: Name::new(namespace, local) })
    }

    /// `prefix:local`, or the local name alone.
    pub fn written(&self) -> Cow<'_, str> {
        if self.prefix.is_empty() { (&self.local).into() } else { [&self.prefix, ":", &self.local].concat().into() }
    }
}

impl Deref for QName {
    type Target = Name;

    fn deref(&self) -> &Name {
        &self.name
    }
}

impl fmt::Display for QName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.written())
    }
}
