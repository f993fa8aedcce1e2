//! Changes to a tree. Each touches only the bytes that it must.

use std::sync::Arc;

use super::layout::Indent;
use super::{Container, Entry, Json, Key, Node, Text};
use crate::pointer;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("There is no place '{0}' in the document.")]
pub struct PointerError(pub String);

impl Json {
    /// Replaces a value, or adds it at the end of its parent. Missing or null parents become objects.
    /// In an array, the index after the last, or `-`, appends.
    pub fn set(&mut self, pointer: &str, value: impl Into<Self>) -> Result<(), PointerError> {
        let value = value.into();
        let Some((parent, key)) = pointer::split_last(pointer) else {
            self.node = value.node;
            return Ok(());
        };
        if self.get(parent).is_none_or(|parent| parent.as_scalar().is_some_and(|scalar| scalar.is_null())) {
            let entries = vec![Entry::new(Some(&key), value.fitted(None))];
            let object = Container { is_object: true, entries, closing: Text::default() };
            return self.set(parent, Self::from(Node::Container(object)));
        }
        self.change(pointer, |container, key, indent| match container.find(key) {
            Some(index) if container.entries[index].value == value => Some(()),
            Some(index) => {
                container.entries[index].value = value.fitted(container.indent(indent).as_ref());
                Some(())
            }
            None => container.insert(container.index_for(key)?, key, value, indent),
        })
    }

    /// Adds an item before the one at this index. For a member of an object it is the same as [`Self::set`].
    pub fn insert(&mut self, pointer: &str, value: impl Into<Self>) -> Result<(), PointerError> {
        if !pointer::split_last(pointer).and_then(|(parent, _)| self.get(parent)).is_some_and(Self::is_array) {
            return self.set(pointer, value);
        }
        self.change(pointer, |array, key, indent| array.insert(array.index_for(key)?, key, value.into(), indent))
    }

    /// Adds a member right after a sibling, or as [`Self::set`] does if there is no such sibling or the key is taken.
    pub fn insert_after(&mut self, pointer: &str, sibling: &str, value: impl Into<Self>) -> Result<(), PointerError> {
        let parent = pointer::split_last(pointer).and_then(|(parent, _)| self.get(parent)?.container());
        match parent.and_then(|parent| parent.find(sibling)).filter(|_| self.get(pointer).is_none()) {
            Some(index) => self.change(pointer, |object, key, own| object.insert(index + 1, key, value.into(), own)),
            None => self.set(pointer, value),
        }
    }

    /// Takes a value out, along with any earlier members of the same key that it was hiding.
    pub fn remove(&mut self, pointer: &str) -> Option<Self> {
        let removed = self.change(pointer, |container, key, _| {
            let value = container.remove(container.find(key)?);
            container.remove_named(key, None);
            Some(value)
        });
        removed.ok()
    }

    /// Gives a member another key and leaves it in its place. A member that had that key goes.
    pub fn rename_key(&mut self, pointer: &str, new_key: &str) -> Result<(), PointerError> {
        self.change(pointer, |object, old_key, _| {
            let index = object.find(old_key)?;
            let key = object.entries[index].key.as_mut()?;
            if old_key != new_key {
                *key = Key::new(new_key, key.colon.clone());
                object.remove_named(new_key, Some(index));
                object.remove_named(old_key, None);
            }
            Some(())
        })
    }

    /// Calls `change` with the parent of what the pointer names, the last key and the parent's own indentation.
    pub(super) fn change<T>(
        &mut self,
        pointer: &str,
        change: impl FnOnce(&mut Container, &str, Option<&Indent>) -> Option<T>,
    ) -> Result<T, PointerError> {
        let descend = || {
            let (parent, last) = pointer::split_last(pointer)?;
            let (mut container, mut indent) = (self.container_mut()?, None);
            for key in pointer::keys(parent) {
                indent = container.indent(indent.as_ref());
                let index = container.find(&key)?;
                container = container.entries[index].value.container_mut()?;
            }
            change(container, &last, indent.as_ref())
        };
        descend().ok_or_else(|| PointerError(pointer.to_owned()))
    }

    fn container_mut(&mut self) -> Option<&mut Container> {
        match Arc::make_mut(&mut self.node) {
            Node::Container(container) => Some(container),
            Node::Scalar { .. } => None,
        }
    }
}

impl Container {
    fn index_for(&self, new_key: &str) -> Option<usize> {
        if self.is_object || new_key == "-" {
            return Some(self.entries.len());
        }
        new_key.parse().ok().filter(|index| *index <= self.entries.len())
    }

    fn has_trailing_comma(&self) -> bool {
        self.entries.last().is_some_and(|last| !last.comma.is_empty())
    }

    pub(super) fn insert(&mut self, index: usize, key: &str, value: Json, own: Option<&Indent>) -> Option<()> {
        let (indent, trailing_comma) = (self.indent(own), self.has_trailing_comma());
        let colon = self.entries.last().and_then(|last| last.key.as_ref()).map(|key| &*key.colon);
        let spaced_out = colon.map_or(indent.is_some(), |colon| colon != ":")
            || self.entries.iter().any(|entry| !entry.lead.is_empty());
        let mut entry = Entry::new(self.is_object.then_some(key), value.fitted(indent.as_ref()));
        entry.lead = indent.map_or_else(|| if spaced_out { " " } else { "" }.into(), |indent| indent.line());
        entry.key.iter_mut().filter(|_| spaced_out).for_each(|key| key.colon = ": ".into());
        match (self.entries.first_mut(), own) {
            (None, Some(own)) if self.closing.trim().is_empty() => self.closing = own.line(),
            (Some(first), _) if index == 0 && first.lead.is_empty() => std::mem::swap(&mut first.lead, &mut entry.lead),
            _ => {}
        }
        self.entries.insert(index, entry);
        self.punctuate(trailing_comma);
        Some(())
    }

    fn remove(&mut self, index: usize) -> Json {
        let trailing_comma = self.has_trailing_comma();
        let removed = self.entries.remove(index);
        match self.entries.first_mut() {
            None if self.closing.trim().is_empty() => self.closing = Text::default(),
            Some(first) if index == 0 && removed.lead.is_empty() && &*first.lead == " " => first.lead = removed.lead,
            _ => {}
        }
        self.punctuate(trailing_comma);
        removed.value
    }

    fn remove_named(&mut self, name: &str, spared: Option<usize>) {
        for index in (0..self.entries.len()).rev() {
            if Some(index) != spared && self.entries[index].name() == Some(name) {
                self.remove(index);
            }
        }
    }
}
