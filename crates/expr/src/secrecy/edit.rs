//! Puts the secrets back into a value that someone has edited while they were masked.
//!
//! One mask looks like another, so only its place and the fields beside it say which secret it stands for. Where those
//! leave any doubt, the edit is refused.

use std::cell::Cell;

use foldhash::{HashMap, HashSet};

use super::mask::has_stand_in;
use super::{Key, Payload, Secrecy, Sight};
use crate::content::Envelope;
use crate::{Text, Value};

/// How many pairs of holders are compared for one edit.
const MOST_COMPARED: usize = 1 << 20;

type Path = Vec<Key>;
/// The name and the JSON of each field, at any depth.
type Fields = HashSet<(Path, String)>;

/// An array or an object with a secret in it.
struct Holder {
    path: Path,
    fields: Fields,
    is_changed: bool,
}

#[derive(Default)]
struct Editor {
    holders: Vec<Holder>,
    /// The lengths of the arrays whose elements have changed places.
    reordered: HashSet<usize>,
    /// Each array with secrets that look alike, by its path and its length.
    lookalikes: Vec<(Path, usize)>,
    compared: Cell<usize>,
}

impl Payload {
    /// What someone means who was shown this with the settings' names, and has changed that into `edit`. A secret that
    /// they left as it was shown is kept. The error says why the edit can't be used.
    pub fn edited(&self, edit: &Value) -> Result<Self, String> {
        if self.secrecy.is_clear() {
            return Ok(Self::clear(edit.clone()));
        }
        let mut editor = Editor::default();
        editor.survey(&[], &self.as_shown(), &self.secrecy, Some(edit));
        // Nothing shows whether such an array was put in the new order of another that goes with it.
        let in_doubt = |(path, length): &&(Path, usize)| {
            editor.reordered.contains(length) && descend(edit, path).is_some_and(has_stand_in)
        };
        match editor.lookalikes.iter().find(in_doubt) {
            Some((path, _)) => Err(unmatched(path)),
            None => editor.refill(&[], self, edit),
        }
    }

    fn as_shown(&self) -> Value {
        self.secrecy.masked(&self.value, Sight::Names)
    }

    fn element(&self, index: usize) -> Self {
        let value = self.value.as_array().and_then(|elements| elements.get(index));
        value.map(|value| Self { value: value.clone(), secrecy: self.secrecy.element(index) }).unwrap_or_default()
    }
}

impl Editor {
    fn survey(&mut self, path: &[Key], shown: &Value, secrecy: &Secrecy, edit: Option<&Value>) {
        let is_changed = edit != Some(shown);
        if let Some(elements) = shown.as_array() {
            let (old, new) = (places(elements), places(edit.and_then(Value::as_array).unwrap_or_default()));
            let counts_agree = old.iter().all(|(json, at)| new.get(json).is_some_and(|new| new.len() == at.len()));
            if counts_agree && old.len() == new.len() && is_changed {
                self.reordered.insert(elements.len());
            }
            if old.values().any(|at| at.len() > 1 && !secrecy.element(at[0]).is_clear()) {
                self.lookalikes.push((path.to_vec(), elements.len()));
            }
        }
        if matches!(secrecy, Secrecy::Parts(_)) {
            self.holders.push(Holder { path: path.to_vec(), fields: fields(shown), is_changed });
        }
        for (key, child) in keyed(shown) {
            let edit = edit.and_then(|edit| descend(edit, std::slice::from_ref(&key)));
            self.survey(&within(path, key.clone()), child, &secrecy.child(&key), edit);
        }
    }

    fn refill(&self, path: &[Key], old: &Payload, edit: &Value) -> Result<Payload, String> {
        let shown = old.as_shown();
        if shown == *edit {
            return Ok(old.clone());
        }
        match (&old.secrecy, edit) {
            (Secrecy::Parts(_), Value::Object(members)) if Envelope::of(edit).is_none() => {
                self.check_in_place(path, &shown, edit)?;
                let refilled = |(name, edit): (&Text, &Value)| {
                    let member = old.member(name).unwrap_or_default();
                    Ok((name.clone(), self.refill(&within(path, Key::name(name)), &member, edit)?))
                };
                members.iter().map(refilled).collect::<Result<Vec<_>, String>>().map(Payload::object)
            }
            (Secrecy::Parts(_), Value::Array(elements)) => {
                self.check_in_place(path, &shown, edit)?;
                self.refill_array(path, old, shown.as_array().unwrap_or_default(), elements)
            }
            // Filling in a stand-in that has been moved would let the editor choose where its secret goes.
            _ if has_stand_in(edit) && !(old.secrecy.is_clear() && has_stand_in(&shown)) => Err(format!(
                "{} has a mask that wasn't shown so. A field that holds a secret must be left as it is shown, or \
                 replaced whole.",
                spelled(path)
            )),
            _ => Ok(Payload::clear(edit.clone()).hidden_if(old.secrecy.has_hidden())),
        }
    }

    fn refill_array(&self, path: &[Key], old: &Payload, shown: &[Value], edit: &[Value]) -> Result<Payload, String> {
        let (before, after) = (places(shown), places(edit));
        let has_moved = |(json, at): (&String, &Vec<usize>)| {
            after.get(json).is_some_and(|now| now.iter().any(|index| at.binary_search(index).is_err()))
        };
        let keeps_places = shown.len() == edit.len() && !before.iter().any(has_moved);
        let refilled = |(index, element): (usize, &Value)| {
            let (path, json) = (within(path, Key::Index(index)), element.to_json());
            match (before.get(&json).map(Vec::as_slice), &after[&json][..]) {
                _ if !has_stand_in(element) => self.refill(&path, &old.element(index), element),
                (Some(was), now) if was == now => Ok(old.element(index)),
                // A row that looks like no other takes its secrets with it.
                (Some(&[was]), [_]) if element.as_object().is_some() => Ok(old.element(was)),
                (None, _) if keeps_places => self.refill(&path, &old.element(index), element),
                _ => Err(unmatched(&path)),
            }
        };
        edit.iter().enumerate().map(refilled).collect::<Result<Vec<_>, _>>().map(Payload::array)
    }

    /// Fails if a holder that was changed may be another, which has been moved to its place.
    fn check_in_place(&self, path: &[Key], shown: &Value, edit: &Value) -> Result<(), String> {
        if !has_stand_in(edit) {
            return Ok(());
        }
        let (old, new) = (fields(shown), fields(edit));
        let is_row = |path: &[Key]| matches!(path.last(), Some(Key::Index(_)));
        let may_be = |other: &Holder| {
            let taken = new.difference(&old).filter(|field| other.fields.contains(*field)).count();
            let kept = new.intersection(&old).filter(|field| !other.fields.contains(*field)).count();
            if other.is_changed {
                taken > 0 || kept == 0 && is_row(path) && is_row(&other.path)
            } else {
                taken > 0 && taken >= kept
            }
        };
        self.compared.set(self.compared.get() + self.holders.len());
        if self.compared.get() > MOST_COMPARED {
            return Err("it changes too many rows with masked values to be sure which is which.".to_owned());
        }
        let mut others = self.holders.iter().filter(|it| !path.starts_with(&it.path) && !it.path.starts_with(path));
        if others.any(may_be) { Err(unmatched(path)) } else { Ok(()) }
    }
}

fn unmatched(path: &[Key]) -> String {
    format!(
        "{} has a masked value that can't be matched to one of the original body beyond doubt. Give its real value, \
         or keep the rows in their places and change less of each.",
        spelled(path)
    )
}

fn spelled(path: &[Key]) -> String {
    let step = |key: &Key| match key {
        Key::Index(index) => format!("[{index}]"),
        Key::Name(name) => format!(".{name}"),
    };
    format!("body{}", path.iter().map(step).collect::<String>())
}

fn within(path: &[Key], key: Key) -> Path {
    [path, &[key]].concat()
}

fn descend<'a>(value: &'a Value, path: &[Key]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| match key {
        Key::Index(index) => value.as_array()?.get(*index),
        Key::Name(name) => value.get(name),
    })
}

fn keyed(value: &Value) -> impl Iterator<Item = (Key, &Value)> {
    let elements = value.as_array().unwrap_or_default().iter().enumerate();
    let elements = elements.map(|(index, element)| (Key::Index(index), element));
    elements.chain(value.members().map(|(name, member)| (Key::name(name), member)))
}

/// Where each element is, by its JSON.
fn places(elements: &[Value]) -> HashMap<String, Vec<usize>> {
    let mut places: HashMap<_, Vec<_>> = HashMap::default();
    elements.iter().enumerate().for_each(|(index, element)| places.entry(element.to_json()).or_default().push(index));
    places
}

/// Indexes are left out of the names, so that a row is known again at any place in another array.
fn fields(value: &Value) -> Fields {
    fn add(path: &[Key], value: &Value, fields: &mut Fields) {
        if !matches!(value, Value::Array(_) | Value::Object(_)) {
            fields.insert((path.to_vec(), value.to_json()));
        }
        for (key, child) in keyed(value) {
            match key {
                Key::Index(_) => add(path, child, fields),
                name => add(&within(path, name), child, fields),
            }
        }
    }
    let mut fields = Fields::default();
    add(&[], value, &mut fields);
    fields
}
