use std::sync::Arc;

use foldhash::HashMap;
use wdl::plan::same_name;

use super::limits::KnownExtent;
use super::{Original, Text, Value};

/// Past this many members, a scan costs more than an index.
const INDEXED_FROM: usize = 32;

/// Members in the order of their insertion. Most objects are small, so only large ones carry an index.
#[derive(Debug, Clone, Default)]
pub struct Object {
    members: Vec<(Text, Value)>,
    index: Option<Box<Index>>,
    pub(super) extent: KnownExtent,
    pub(super) original: Option<Arc<Original>>,
}

#[derive(Debug, Clone)]
struct Index(HashMap<Text, usize>);

impl Object {
    pub fn with_capacity(members: usize) -> Self {
        Self { members: Vec::with_capacity(members), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.members.iter().map(|(key, value)| (key, value))
    }

    /// Tries the exact name, then the first that differs only in letter case.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).map(|position| &self.members[position].1)
    }

    pub fn get_exact(&self, name: &str) -> Option<&Value> {
        self.exact_position(name).map(|position| &self.members[position].1)
    }

    /// Replaces the member with exactly this name, in its place, or adds one at the end.
    pub fn insert(&mut self, name: impl Into<Text>, value: Value) {
        let name = name.into();
        self.note_change();
        if let Some(position) = self.exact_position(&name) {
            self.members[position].1 = value;
            return;
        }
        if let Some(index) = &mut self.index {
            index.0.insert(name.clone(), self.members.len());
        }
        self.members.push((name, value));
        if self.members.len() == INDEXED_FROM {
            self.reindex();
        }
    }

    /// Replaces the member that [`Self::get`] finds, keeping its spelling, or adds one.
    pub fn set(&mut self, name: &str, value: Value) {
        self.note_change();
        match self.position(name) {
            Some(position) => self.members[position].1 = value,
            None => self.insert(name, value),
        }
    }

    /// Removes the member that [`Self::get`] finds.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let (_, value) = self.members.remove(self.position(name)?);
        self.note_change();
        self.reindex();
        Some(value)
    }

    fn note_change(&mut self) {
        (self.extent, self.original) = (KnownExtent::default(), None);
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.exact_position(name).or_else(|| self.members.iter().position(|(key, _)| same_name(key, name)))
    }

    fn exact_position(&self, name: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.0.get(name).copied(),
            None => self.members.iter().position(|(key, _)| **key == *name),
        }
    }

    fn reindex(&mut self) {
        let positions = self.members.iter().enumerate().map(|(position, (key, _))| (key.clone(), position));
        self.index = (self.members.len() >= INDEXED_FROM).then(|| Box::new(Index(positions.collect())));
    }
}

/// Structural and in order. The language's own `equals` is looser.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.members == other.members
    }
}

impl FromIterator<(Text, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(members: I) -> Self {
        let members = members.into_iter();
        let mut object = Self::with_capacity(members.size_hint().0);
        members.for_each(|(name, value)| object.insert(name, value));
        object
    }
}
