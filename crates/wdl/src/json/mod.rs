//! A JSON tree that loses nothing: printing it gives back the parsed text, byte for byte.

mod change;
mod layout;
mod locate;
mod parse;
mod update;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use change::PointerError;
pub use parse::{MAX_DEPTH, decode};

use crate::pointer;

/// A JSON value with its comments, white space, key order, repeated keys and spelling.
///
/// Clones share their nodes, and a change copies only the path to it. Of repeated keys the last one counts.
/// Two values are equal when they print the same.
#[derive(Clone, PartialEq, Eq)]
pub struct Json {
    node: Arc<Node>,
    /// What a file holds before and after its value.
    margins: Option<Arc<[Text; 2]>>,
}

type Text = Arc<str>;

#[derive(Clone, PartialEq, Eq)]
enum Node {
    Scalar { value: Value, text: Text },
    Container(Container),
}

#[derive(Clone, PartialEq, Eq)]
struct Container {
    is_object: bool,
    entries: Vec<Entry>,
    /// White space and comments before the closing bracket.
    closing: Text,
}

/// An item or a member. It prints as its fields do, in order.
#[derive(Clone, PartialEq, Eq)]
struct Entry {
    lead: Text,
    key: Option<Key>,
    value: Json,
    /// The comma with whatever precedes it, or nothing.
    comma: Text,
    /// A comment on the rest of the line.
    remark: Text,
}

#[derive(Clone, PartialEq, Eq)]
struct Key {
    name: Text,
    text: Text,
    /// The colon and what surrounds it.
    colon: Text,
}

impl Json {
    pub fn get(&self, pointer: &str) -> Option<&Self> {
        pointer::keys(pointer).try_fold(self, |parent, key| parent.child(&key))
    }

    /// The member with exactly this key, or the item with this index.
    pub fn child(&self, key: &str) -> Option<&Self> {
        let container = self.container()?;
        Some(&container.entries[container.find(key)?].value)
    }

    /// The member with this key in any letter case, and the key as it is spelt here.
    pub fn member(&self, key: &str) -> Option<(&str, &Self)> {
        let members = self.entries().iter().rev().filter_map(Entry::as_member);
        members.filter(|(name, _)| name.eq_ignore_ascii_case(key)).min_by_key(|(name, _)| *name != key)
    }

    /// The members of an object in their order, less those that a later one with the same key overrides.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Self)> {
        let mut seen = HashSet::new();
        let members = self.entries().iter().rev().filter_map(Entry::as_member);
        members.filter(|(name, _)| seen.insert(*name)).collect::<Vec<_>>().into_iter().rev()
    }

    /// The items of an array.
    pub fn items(&self) -> impl Iterator<Item = &Self> {
        self.entries().iter().filter(|entry| entry.key.is_none()).map(|entry| &entry.value)
    }

    /// The value of anything but an object or an array.
    pub fn as_scalar(&self) -> Option<&Value> {
        match &*self.node {
            Node::Scalar { value, .. } => Some(value),
            Node::Container(_) => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_scalar()?.as_str()
    }

    pub fn is_object(&self) -> bool {
        self.container().is_some_and(|container| container.is_object)
    }

    pub fn is_array(&self) -> bool {
        self.container().is_some_and(|container| !container.is_object)
    }

    pub fn to_value(&self) -> Value {
        match &*self.node {
            Node::Scalar { value, .. } => value.clone(),
            Node::Container(Container { is_object: false, .. }) => self.items().map(Self::to_value).collect(),
            Node::Container(Container { entries, .. }) => {
                entries.iter().filter_map(Entry::as_member).map(|(key, value)| (key, value.to_value())).collect()
            }
        }
    }

    fn container(&self) -> Option<&Container> {
        match &*self.node {
            Node::Container(container) => Some(container),
            Node::Scalar { .. } => None,
        }
    }

    fn entries(&self) -> &[Entry] {
        self.container().map_or(&[], |container| &container.entries)
    }

    fn margin(&self, side: usize) -> &str {
        self.margins.as_ref().map_or("", |margins| &margins[side])
    }

    /// Hands over the text piece by piece.
    fn print(&self, out: &mut dyn FnMut(&str)) {
        out(self.margin(0));
        match &*self.node {
            Node::Scalar { text, .. } => out(text),
            Node::Container(container) => {
                let [open, close] = container.brackets();
                out(open);
                for entry in &container.entries {
                    entry.before_value().into_iter().for_each(&mut *out);
                    entry.value.print(out);
                    entry.after_value().into_iter().for_each(&mut *out);
                }
                out(&container.closing);
                out(close);
            }
        }
        out(self.margin(1));
    }
}

impl Container {
    fn find(&self, key: &str) -> Option<usize> {
        if self.is_object {
            self.entries.iter().rposition(|entry| entry.name() == Some(key))
        } else {
            key.parse().ok().filter(|index| *index < self.entries.len())
        }
    }

    fn brackets(&self) -> [&'static str; 2] {
        if self.is_object { ["{", "}"] } else { ["[", "]"] }
    }
}

impl Entry {
    fn new(name: Option<&str>, value: Json) -> Self {
        let key = name.map(|name| Key::new(name, ":".into()));
        Self { lead: Text::default(), key, value, comma: Text::default(), remark: Text::default() }
    }

    fn name(&self) -> Option<&str> {
        self.key.as_ref().map(|key| &*key.name)
    }

    fn as_member(&self) -> Option<(&str, &Json)> {
        Some((self.name()?, &self.value))
    }

    fn before_value(&self) -> [&str; 3] {
        self.key.as_ref().map_or([&self.lead, "", ""], |key| [&self.lead, &key.text, &key.colon])
    }

    fn after_value(&self) -> [&str; 2] {
        [&self.comma, &self.remark]
    }
}

impl Key {
    fn new(name: &str, colon: Text) -> Self {
        Self { name: name.into(), text: Value::from(name).to_string().into(), colon }
    }
}

impl From<Node> for Json {
    fn from(node: Node) -> Self {
        Self { node: Arc::new(node), margins: None }
    }
}

/// The result has no white space. It takes on the layout of the tree that it is put into, or see [`Json::pretty`].
impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        let entries = match value {
            Value::Array(items) => items.iter().map(|item| Entry::new(None, item.into())).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| Entry::new(Some(key), value.into())).collect(),
            scalar => return Node::Scalar { value: scalar.clone(), text: scalar.to_string().into() }.into(),
        };
        let mut container = Container { is_object: value.is_object(), entries, closing: Text::default() };
        container.punctuate(false);
        Node::Container(container).into()
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Value::from(text).into()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut result = Ok(());
        self.print(&mut |piece| result = result.and_then(|()| out.write_str(piece)));
        result
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
