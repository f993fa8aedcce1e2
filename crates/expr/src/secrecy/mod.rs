//! Which parts of a value came from secured data or from an app setting.
//!
//! `trace` follows that through an expression. `derive` works it out for a result that was computed in one piece, and
//! `search` finds secrets again in what comes back from outside. `mask` makes what people are shown, and `edit` reads
//! that back.

mod derive;
mod edit;
mod forms;
mod mask;
mod search;
mod trace;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use derive::derive_opaquely;
pub(crate) use derive::{Deriver, concatenated};
pub use mask::{MASK, Sight};
pub use search::{Finder, MOST_BYTES, Secrets};
use serde::{Deserialize, Serialize};
pub use trace::{Failed, Trace};

use crate::{Text, Value};

/// The name of an app setting, or the names of several with commas between them. Empty for a credential.
pub type Source = Arc<String>;

/// A value with how far it may be shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Payload {
    pub value: Value,
    pub secrecy: Secrecy,
}

/// Journals hold this type as `postcard` writes it, so its variants and fields keep their order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Secrecy {
    #[default]
    Clear,
    /// Secured data, a credential, or something computed from either. Nobody is shown it.
    Hidden,
    /// An app setting's value, or something computed from one.
    Setting(Source),
    /// A string with settings' text in it. The spans are in order, and there is at least one.
    Spans(Arc<Vec<Span>>),
    /// An array or an object, by those of its children that aren't clear. There is at least one.
    Parts(Arc<BTreeMap<Key, Secrecy>>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub bytes: Range<usize>,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Index(usize),
    /// In lower case, since members are found in any case.
    Name(String),
}

impl Key {
    fn name(name: &str) -> Self {
        Self::Name(name.chars().flat_map(char::to_lowercase).collect())
    }
}

impl Payload {
    pub fn clear(value: Value) -> Self {
        Self { value, secrecy: Secrecy::Clear }
    }

    pub fn setting(name: &str, value: &str) -> Self {
        let secrecy = if value.is_empty() { Secrecy::Clear } else { Secrecy::Setting(name.to_owned().into()) };
        Self { value: value.into(), secrecy }
    }

    pub fn object<K: Into<Text>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        let mut secrecy = Secrecy::Clear;
        let value = Value::object(members.into_iter().map(|(name, member)| {
            let name: Text = name.into();
            secrecy.add_to_member(&name, member.secrecy);
            (name, member.value)
        }));
        Self { value, secrecy }
    }

    pub fn array(elements: impl IntoIterator<Item = Self>) -> Self {
        let mut secrecy = Secrecy::Clear;
        let value = Value::array(elements.into_iter().enumerate().map(|(index, element)| {
            secrecy.add_to_element(index, element.secrecy);
            element.value
        }));
        Self { value, secrecy }
    }

    /// Whether all of it is hidden.
    pub fn is_hidden(&self) -> bool {
        self.secrecy == Secrecy::Hidden
    }

    pub fn hidden_if(self, is_hidden: bool) -> Self {
        Self { secrecy: self.secrecy.hidden_if(is_hidden), ..self }
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        Some(Self { value: self.value.get(name)?.clone(), secrecy: self.secrecy.member(name) })
    }

    /// The members of an object, each with its own secrecy.
    pub fn members(&self) -> impl Iterator<Item = (&Text, Self)> {
        self.value
            .members()
            .map(|(name, value)| (name, Self { value: value.clone(), secrecy: self.secrecy.member(name) }))
    }

    /// Replaces or adds a member of an object.
    pub fn set(&mut self, name: &str, member: Self) {
        let Value::Object(object) = &mut self.value else { return };
        Arc::make_mut(object).set(name, member.value);
        if let Secrecy::Parts(parts) = &mut self.secrecy {
            Arc::make_mut(parts).remove(&Key::name(name));
            if parts.is_empty() {
                self.secrecy = Secrecy::Clear;
            }
        }
        self.secrecy.add_to_member(name, member.secrecy);
    }
}

impl Secrecy {
    pub fn is_clear(&self) -> bool {
        matches!(self, Self::Clear)
    }

    pub fn has_hidden(&self) -> bool {
        match self {
            Self::Hidden => true,
            Self::Parts(parts) => parts.values().any(Self::has_hidden),
            _ => false,
        }
    }

    pub fn hidden_if(self, is_hidden: bool) -> Self {
        if is_hidden { Self::Hidden } else { self }
    }

    pub fn member(&self, name: &str) -> Self {
        if self.is_clear() { Self::Clear } else { self.child(&Key::name(name)) }
    }

    pub fn element(&self, index: usize) -> Self {
        self.child(&Key::Index(index))
    }

    fn child(&self, key: &Key) -> Self {
        match self {
            Self::Parts(parts) => parts.get(key).cloned().unwrap_or_default(),
            whole => whole.flattened(),
        }
    }

    /// The children of `value`, whose secrecy this is, each with its own.
    pub fn children<'a>(&'a self, value: &'a Value) -> impl Iterator<Item = (&'a Value, Self)> {
        let elements = value.as_array().unwrap_or_default().iter().enumerate();
        let elements = elements.map(|(index, element)| (element, self.element(index)));
        elements.chain(value.members().map(|(name, member)| (member, self.member(name))))
    }

    pub fn add_to_member(&mut self, name: &str, added: Self) {
        if !added.is_clear() {
            self.add_to(Key::name(name), added);
        }
    }

    pub fn add_to_element(&mut self, index: usize, added: Self) {
        if !added.is_clear() {
            self.add_to(Key::Index(index), added);
        }
    }

    fn add_to(&mut self, key: Key, added: Self) {
        match self {
            Self::Clear => *self = Self::Parts(BTreeMap::from([(key, added)]).into()),
            Self::Parts(parts) => {
                let parts = Arc::make_mut(parts);
                // The rows of a long array are often alike, and then share their memory.
                let alike = parts.last_key_value().map(|(_, last)| last).filter(|last| **last == added).cloned();
                let part = parts.entry(key).or_default();
                *part = std::mem::take(part).joined(alike.unwrap_or(added));
            }
            whole => *whole = whole.flattened().joined(added.flattened()),
        }
    }

    /// Adds the secrecy of text that is appended to a string of `length` bytes.
    pub fn append(&mut self, length: usize, added: &Payload) {
        let shifted = |span: Span| Span { bytes: length + span.bytes.start..length + span.bytes.end, ..span };
        let added_length = added.value.as_str().map_or(0, str::len);
        if matches!(self, Self::Hidden) || added.secrecy.has_hidden() {
            *self = Self::Hidden;
            return;
        }
        let mut spans = match std::mem::take(self) {
            Self::Spans(spans) => Arc::unwrap_or_clone(spans),
            other => other.spans(length),
        };
        spans.extend(added.secrecy.spans(added_length).into_iter().map(shifted));
        *self = Self::of_spans(spans);
    }

    /// The settings' text in a string of `length` bytes.
    fn spans(&self, length: usize) -> Vec<Span> {
        match self {
            Self::Clear | Self::Hidden => Vec::new(),
            Self::Spans(spans) => spans.to_vec(),
            Self::Setting(source) => {
                Vec::from_iter((length > 0).then(|| Span { bytes: 0..length, source: source.clone() }))
            }
            Self::Parts(_) => self.flattened().spans(length),
        }
    }

    pub fn of_spans(spans: Vec<Span>) -> Self {
        if spans.is_empty() { Self::Clear } else { Self::Spans(spans.into()) }
    }

    /// The secrecy of a value that depends on all of this one.
    pub fn flattened(&self) -> Self {
        match self {
            Self::Spans(spans) => Self::of_all(spans.iter().map(|span| Self::Setting(span.source.clone()))),
            Self::Parts(parts) => Self::of_all(parts.values().map(Self::flattened)),
            whole => whole.clone(),
        }
    }

    fn of_all(secrecies: impl Iterator<Item = Self>) -> Self {
        secrecies.fold(Self::Clear, Self::joined)
    }

    /// What keeps secret all that either does, of the same value.
    pub fn joined(self, other: Self) -> Self {
        match (self, other) {
            (Self::Clear, only) | (only, Self::Clear) => only,
            (Self::Hidden, _) | (_, Self::Hidden) => Self::Hidden,
            (one, other) if one == other => one,
            (Self::Setting(one), Self::Setting(other)) => Self::Setting(both(&one, &other)),
            (Self::Spans(one), Self::Spans(other)) => {
                let mut all = [&one[..], &other[..]].concat();
                all.sort_by_key(|span| span.bytes.end);
                let mut spans = Vec::new();
                all.into_iter().for_each(|span| add_span(&mut spans, span));
                Self::of_spans(spans)
            }
            (mut one @ Self::Parts(_), Self::Parts(other)) => {
                other.iter().for_each(|(key, part)| one.add_to(key.clone(), part.clone()));
                one
            }
            (one, other) => one.flattened().joined(other.flattened()),
        }
    }
}

fn both(one: &Source, other: &Source) -> Source {
    let added = other.split(", ").filter(|name| !one.split(", ").any(|known| known.eq_ignore_ascii_case(name)));
    let added: Vec<&str> = added.collect();
    if added.is_empty() { one.clone() } else { format!("{one}, {}", added.join(", ")).into() }
}

/// Adds a span that ends no earlier than the others, and merges those that it overlaps under the longest one's name.
fn add_span(spans: &mut Vec<Span>, mut added: Span) {
    while let Some(last) = spans.pop_if(|last| last.bytes.end > added.bytes.start) {
        let source = if last.bytes.len() >= added.bytes.len() { last.source } else { added.source };
        added = Span { bytes: last.bytes.start.min(added.bytes.start)..last.bytes.end.max(added.bytes.end), source };
    }
    spans.push(added);
}
