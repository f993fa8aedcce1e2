//! A place in the draft that a control reads and writes.

use leptos::prelude::*;
use wdl::edit::spelt;
use wdl::{Json, Problem, pointer};

use super::commands::Command;
use super::session::Session;

#[derive(Clone, Copy)]
pub struct Binding {
    pub session: Session,
    /// The trigger or action that the place is in.
    pub action: Signal<Option<String>>,
    pub pointer: Memo<String>,
    pub value: Memo<Option<Json>>,
    /// Clearing a value also removes the objects that it leaves empty, up to this one.
    floor: Memo<String>,
}

impl Binding {
    pub fn root(session: Session, action: Signal<Option<String>>, pointer: Memo<String>) -> Self {
        let value = Memo::new(move |_| session.json.get().get(&pointer.get()).cloned());
        Self { session, action, pointer, value, floor: pointer }
    }

    /// A place under this one. Keys that are already there are found in any letter case.
    pub fn at(self, path: impl Into<String>) -> Self {
        let path = path.into();
        let pointer = Memo::new(move |_| spelt(&self.session.json.get(), &self.pointer.get(), &path));
        Self { floor: self.floor, ..Self::root(self.session, self.action, pointer) }
    }

    /// An item of an array, or a member of an object whatever its key becomes.
    pub fn nth(self, index: usize) -> Self {
        let pointer = Memo::new(move |_| {
            let key = self.value.get().and_then(|value| Some(value.members().nth(index)?.0.to_owned()));
            pointer::child(&self.pointer.get(), &key.unwrap_or_else(|| index.to_string()))
        });
        Self::root(self.session, self.action, pointer)
    }

    pub fn key(self) -> String {
        pointer::split_last(&self.pointer.get()).map(|(_, key)| key.into_owned()).unwrap_or_default()
    }

    pub fn text(self) -> String {
        self.value.get().as_ref().map(plain).unwrap_or_default()
    }

    pub fn count(self) -> usize {
        self.value.get().map_or(0, |value| value.members().count() + value.items().count())
    }

    pub fn problems(self) -> Vec<Problem> {
        let (problems, place) = (self.session.problems.get(), self.pointer.get());
        problems.iter().filter(|problem| pointer::is_within(&problem.pointer, &place)).cloned().collect()
    }

    /// Writes the value, as one step to undo. None clears the place.
    pub fn set(self, value: Option<Json>) {
        self.write(value, None);
    }

    /// As [`set`](Self::set), but undone together with what was typed here just before.
    pub fn type_in(self, value: Option<Json>) {
        self.write(value, Some(&self.pointer.get_untracked()));
    }

    /// Adds an item, making the array if there is none.
    pub fn push(self, item: serde_json::Value) {
        match self.value.get_untracked().is_some_and(|value| value.is_array()) {
            true => self.put("/-", item),
            false => self.put("", serde_json::json!([item])),
        }
    }

    /// Adds a member under `name`, numbered if need be.
    pub fn add_member(self, name: &str, value: serde_json::Value) {
        let object = self.value.get_untracked();
        let name = wdl::edit::free_name(name, |name| object.as_ref().is_some_and(|all| all.member(name).is_some()));
        self.put(&pointer::child("", &name), value);
    }

    /// Renames this member of an object. True if the key was free.
    pub fn rename_key(self, new: String) -> bool {
        let place = self.pointer.get_untracked();
        self.session.edit(|json| {
            match pointer::split_last(&place).and_then(|(parent, _)| json.get(parent)?.child(&new)) {
                _ if new.is_empty() => Err(wdl::edit::Refusal::EmptyName),
                Some(_) => Err(wdl::edit::Refusal::NameTaken(new)),
                None => {
                    let mut json = json.clone();
                    json.rename_key(&place, &new)?;
                    Ok(json.into())
                }
            }
        })
    }

    fn put(self, path: &str, value: serde_json::Value) {
        self.session.edit(|json| {
            let mut json = json.clone();
            json.set(&(self.pointer.get_untracked() + path), value)?;
            Ok(json.into())
        });
    }

    fn write(self, value: Option<Json>, field: Option<&str>) {
        let (mut json, place) = (self.session.json.get_untracked(), self.pointer.get_untracked());
        let holds_actions = || {
            let outline = self.session.outline.read_untracked();
            outline.nodes.iter().any(|node| pointer::is_within(&node.pointer, &place))
        };
        let takes_actions = value.is_none() && holds_actions();
        let written = match value {
            Some(value) => json.set(&place, value),
            None => {
                remove_and_prune(&mut json, &place, &self.floor.get_untracked());
                Ok(())
            }
        };
        match written {
            Ok(()) if takes_actions => _ = self.session.propose(Command::Remove, Ok(json.into())),
            Ok(()) => self.session.record(json, field),
            Err(_) => self.session.toasts.error("What holds this value is not an object. Change it in the JSON tab."),
        }
    }
}

/// A string as it is, and anything else as JSON.
pub fn plain(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn remove_and_prune(json: &mut Json, mut place: &str, floor: &str) {
    while json.remove(place).is_some()
        && let Some((parent, _)) = pointer::split_last(place)
        && parent.len() > floor.len()
        && !parent[floor.len()..].eq_ignore_ascii_case("/inputs")
        && json.get(parent).is_some_and(|parent| parent.is_object() && parent.members().next().is_none())
    {
        place = parent;
    }
}
