//! Giving a tree another value while keeping the text of all that stays the same.

use serde_json::Value;

use super::{Container, Entry, Json, Node, PointerError, Text};
use crate::pointer;

impl Json {
    /// As [`Self::set`], but only what differs is touched. The rest keeps its order, spelling and comments, and the
    /// layout of `wanted` counts for nothing.
    pub fn update(&mut self, pointer: &str, wanted: &Self) -> Result<(), PointerError> {
        // An empty file has no layout to follow.
        let is_blank = self.container().is_some_and(|root| root.entries.is_empty() && root.closing.trim().is_empty());
        self.update_at(pointer, wanted)?;
        if is_blank {
            self.node = self.compact().pretty().node;
        }
        Ok(())
    }

    /// This value with no white space or comments. Numbers keep their spelling.
    pub fn compact(&self) -> Self {
        match &*self.node {
            Node::Scalar { value: Value::String(text), .. } => text.as_str().into(),
            Node::Scalar { .. } => Self { node: self.node.clone(), margins: None },
            Node::Container(Container { is_object, entries, .. }) => {
                let entries = entries.iter().map(|entry| Entry::new(entry.name(), entry.value.compact())).collect();
                let mut container = Container { is_object: *is_object, entries, closing: Text::default() };
                container.punctuate(false);
                Node::Container(container).into()
            }
        }
    }

    fn update_at(&mut self, at: &str, wanted: &Self) -> Result<(), PointerError> {
        match self.get(at).cloned() {
            Some(old) if old.is_same(wanted) => Ok(()),
            Some(old) if old.is_object() && wanted.is_object() => self.update_members(at, &old, wanted),
            Some(old) if old.is_array() && wanted.is_array() => self.update_items(at, &old, wanted),
            _ => self.set(at, wanted.compact()),
        }
    }

    fn update_members(&mut self, at: &str, old: &Self, wanted: &Self) -> Result<(), PointerError> {
        let mut gone: Vec<_> = old.members().enumerate().filter(|(_, (key, _))| wanted.child(key).is_none()).collect();
        let mut previous = None;
        for (index, (key, value)) in wanted.members().enumerate() {
            let place = pointer::child(at, key);
            if old.child(key).is_none() {
                // A new key with the value or the position of one that has gone is a rename.
                let by_value = gone.iter().position(|(_, (_, old))| old.is_same(value));
                match (by_value.or_else(|| gone.iter().position(|(position, _)| *position == index)), previous) {
                    (Some(found), _) => self.rename_key(&pointer::child(at, gone.remove(found).1.0), key)?,
                    (None, Some(previous)) => self.insert_after(&place, previous, value.compact())?,
                    (None, None) => {
                        self.change(&place, |object, key, own| object.insert(0, key, value.compact(), own))?
                    }
                }
            }
            self.update_at(&place, value)?;
            previous = Some(key);
        }
        for (_, (key, _)) in gone {
            self.remove(&pointer::child(at, key));
        }
        Ok(())
    }

    /// The items that both end with are left alone, so that one added or removed doesn't move those after it.
    fn update_items(&mut self, at: &str, old: &Self, wanted: &Self) -> Result<(), PointerError> {
        let (old, wanted): (Vec<_>, Vec<_>) = (old.items().collect(), wanted.items().collect());
        let tail = old.iter().rev().zip(wanted.iter().rev()).take_while(|(old, wanted)| old.is_same(wanted)).count();
        let (old_count, wanted) = (old.len() - tail, &wanted[..wanted.len() - tail]);
        for (index, item) in wanted.iter().enumerate() {
            let place = format!("{at}/{index}");
            if index < old_count { self.update_at(&place, item)? } else { self.insert(&place, item.compact())? }
        }
        for index in (wanted.len()..old_count).rev() {
            self.remove(&format!("{at}/{index}"));
        }
        Ok(())
    }

    fn is_same(&self, other: &Self) -> bool {
        is_same(&self.to_value(), &other.to_value())
    }
}

/// `1.0` is the same as `1`, since many programs write the one back as the other.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_in_other = |(key, one): (&String, &Value)| other.get(key).is_some_and(|other| is_same(one, other));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => one == other,
    }
}
