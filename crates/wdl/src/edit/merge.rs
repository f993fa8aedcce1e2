//! Bringing together two people's changes to one definition.

use crate::{Json, pointer};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    pub json: Json,
    /// The pointer to each value that both changed, in different ways. There, `mine` stands.
    pub overruled: Vec<String>,
}

/// Makes in `mine` the changes that lead from `base` to `theirs`. Objects merge by key; arrays are single values.
pub fn merge(base: &Json, mine: &Json, theirs: &Json) -> Merged {
    let mut merged = Merged { json: mine.clone(), overruled: Vec::new() };
    merged.visit("", Some(base), Some(mine), Some(theirs));
    merged
}

impl Merged {
    fn visit(&mut self, place: &str, base: Option<&Json>, mine: Option<&Json>, theirs: Option<&Json>) {
        let same = |one: Option<&Json>, other: Option<&Json>| one.map(Json::to_value) == other.map(Json::to_value);
        if same(base, theirs) || same(mine, theirs) {
            return;
        }
        let is_merged = match (mine, theirs) {
            (_, Some(theirs)) if same(base, mine) => self.json.set(place, theirs.clone()).is_ok(),
            (_, None) if same(base, mine) => self.json.remove(place).is_some(),
            // Two new actions of one name are not one action, but two new sets of links are one set.
            (Some(mine), Some(theirs))
                if mine.is_object() && theirs.is_object() && (base.is_some() || mine.member("type").is_none()) =>
            {
                let only_mine = mine.members().filter(|(key, _)| theirs.child(key).is_none());
                for (key, _) in theirs.members().chain(only_mine) {
                    let base = base.and_then(|base| base.child(key));
                    self.visit(&pointer::child(place, key), base, mine.child(key), theirs.child(key));
                }
                true
            }
            _ => false,
        };
        self.overruled.extend((!is_merged).then(|| place.to_owned()));
    }
}
