//! The members that the engine reads in what a trigger keeps for an item. See [`super::Outcome::Polled`].

use expr::Value;

use super::Notes;

/// The inputs for [`super::Operation::confirm`]. A run that has them succeeds only if its connector agrees.
pub const CONFIRM: &str = "confirm";
/// What the calls of child runs get too. It is stored in clear.
pub const SHARED: &str = "shared";
/// In the shared part: the key of a note. Once the run has that note, its new children don't get the part.
pub const UNTIL: &str = "until";

pub fn items(kept: Option<&Value>) -> &[Value] {
    kept.and_then(Value::as_array).unwrap_or_default()
}

/// What a child run keeps of its parent's.
pub(crate) fn for_child(kept: Option<&Value>, notes: &Notes) -> Option<Value> {
    let has_ended = |part: &Value| part.get(UNTIL).and_then(Value::as_str).is_some_and(|key| notes.get(key).is_some());
    let parts = items(kept).iter().filter_map(|item| item.get(SHARED)).filter(|part| !has_ended(part));
    let items: Vec<_> = parts.map(|part| Value::object([(SHARED, part.clone())])).collect();
    (!items.is_empty()).then(|| items.into())
}
