//! Merging JSON: objects by key, variables by name, and other arrays as single values.

use super::{BASE, MINE, Merger, THEIRS, changer, shown};
use crate::edit::same_value;
use crate::{Json, pointer};

type Values<'a> = [Option<&'a Json>; 3];

/// Changes `target`, which is laid out like the value of the file `own`, to have the changes of both sides.
///
/// The pointers in `held` lead to parts of `target` that the values lack, so nothing around those is replaced whole
/// unless it must be.
pub(super) fn merge(
    merger: &mut Merger,
    target: &mut Json,
    own: usize,
    action: Option<&str>,
    held: &[String],
    values: Values,
) {
    Walk { merger, target, own, action, held }.visit("", "", values);
}

struct Walk<'a, 'b> {
    merger: &'a mut Merger<'b>,
    target: &'a mut Json,
    own: usize,
    action: Option<&'a str>,
    held: &'a [String],
}

impl Walk<'_, '_> {
    /// `path` is `place` as a person reads it.
    fn visit(&mut self, place: &str, path: &str, values: Values) {
        let other = MINE + THEIRS - self.own;
        let is_around_held = self.held.iter().any(|held| pointer::is_within(held, place));
        if values[other] == values[BASE] || values[other] == values[self.own] {
            return;
        } else if values[self.own] == values[BASE] && !is_around_held {
            return put(self.target, place, values[other]);
        }
        let (Some(mine), Some(theirs)) = (values[MINE], values[THEIRS]) else {
            return self.decide(place, path, values);
        };
        // An object of another type has other members, so mixing two makes neither.
        let is_one_kind = path.contains("variables[") || same_value(mine.child("type"), theirs.child("type"));
        if mine.is_object() && theirs.is_object() && (is_one_kind || is_around_held) {
            let only_mine = mine.members().filter(|(key, _)| theirs.child(key).is_none());
            for (key, _) in theirs.members().chain(only_mine) {
                let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
                self.visit(&pointer::child(place, key), &path, values.map(|value| value?.child(key)));
            }
        } else if path.eq_ignore_ascii_case("inputs.variables") && values.into_iter().flatten().all(has_named_items) {
            let only_mine = mine.items().filter_map(name_of).filter(|name| named(theirs, name).is_none());
            for name in theirs.items().filter_map(name_of).chain(only_mine) {
                let index = self.target.get(place).and_then(|list| named(list, name)).map(|(index, _)| index);
                let place = format!("{place}/{}", index.map_or("-".to_owned(), |index| index.to_string()));
                self.visit(&place, &format!("{path}[{name}]"), values.map(|list| Some(named(list?, name)?.1)));
            }
        } else {
            self.decide(place, path, values);
        }
    }

    fn decide(&mut self, place: &str, path: &str, values: Values) {
        let side = changer(&values.map(|value| value.map(Json::to_value))).unwrap_or_else(|| {
            let subject = self.action.map_or_else(|| path.to_owned(), |action| format!("'{action}': {path}"));
            let actions = self.action.into_iter().map(str::to_owned).collect();
            self.merger.ask(subject, actions, [values[MINE], values[THEIRS]].map(shown))
        });
        if !same_value(values[side], values[self.own]) {
            put(self.target, place, values[side]);
        }
    }
}

/// Sets or removes a value whose parent is known to be there.
pub(super) fn put(json: &mut Json, place: &str, value: Option<&Json>) {
    match value {
        Some(value) => _ = json.set(place, value.clone()),
        None => _ = json.remove(place),
    }
}

fn name_of(variable: &Json) -> Option<&str> {
    variable.member("name")?.1.as_str()
}

fn named<'a>(variables: &'a Json, name: &str) -> Option<(usize, &'a Json)> {
    variables.items().enumerate().find(|(_, variable)| name_of(variable) == Some(name))
}

/// Whether it is an array in which each item has a name of its own.
fn has_named_items(list: &Json) -> bool {
    let is_first = |index, item| name_of(item).and_then(|name| named(list, name)).is_some_and(|first| first.0 == index);
    list.is_array() && list.items().enumerate().all(|(index, item)| is_first(index, item))
}
