//! Equality and order as the language has them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Value, is_whole};
use crate::error::{Result, fail};
use crate::number::Number;

/// Deep and case-sensitive. The order of keys is free, and `2` equals `2.0`.
pub fn equals(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Array(left), Value::Array(right)) => {
            Arc::ptr_eq(left, right)
                || left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| equals(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            Arc::ptr_eq(left, right)
                || left.len() == right.len()
                    && left.iter().all(|(key, value)| right.get_exact(key).is_some_and(|other| equals(value, other)))
        }
        // Two long ids differ even where a float can't tell them apart.
        (Value::Numeral(left), Value::Numeral(right)) if is_whole(left) && is_whole(right) => left == right,
        _ => match (Number::of(left), Number::of(right)) {
            (Some(left), Some(right)) => left.compare(right).is_eq(),
            _ => left == right,
        },
    }
}

/// Orders two numbers, or two strings without regard to case.
pub(crate) fn compare(left: &Value, right: &Value) -> Result<Ordering> {
    if let (Some(left), Some(right)) = (Number::of(left), Number::of(right)) {
        return Ok(left.compare(right));
    }
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        return Ok(left.chars().map(uppercase).cmp(right.chars().map(uppercase)));
    }
    fail!("only two numbers or two strings can be compared, not {} and {}", left.type_name(), right.type_name())
}

/// .NET's invariant upper case: one character to one, so `ß` stays, and so does the Turkish `ı`.
pub(crate) fn uppercase(character: char) -> char {
    let mut upper = character.to_uppercase();
    match (upper.next(), upper.next()) {
        (Some(single), None) if character != 'ı' => single,
        _ => character,
    }
}

/// A value as a member of a hashed set, under [`equals`].
pub(crate) struct Equal<'a>(pub &'a Value);

impl PartialEq for Equal<'_> {
    fn eq(&self, other: &Self) -> bool {
        equals(self.0, other.0)
    }
}

impl Eq for Equal<'_> {}

impl Hash for Equal<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Bool(flag) => flag.hash(state),
            Value::String(text) => text.hash(state),
            Value::Array(elements) => elements.iter().for_each(|element| Equal(element).hash(state)),
            Value::Object(object) => {
                let mut members: Vec<_> = object.iter().collect();
                members.sort_unstable_by_key(|(key, _)| *key);
                members.into_iter().for_each(|(key, value)| (key, Equal(value)).hash(state));
            }
            // Adding zero turns -0.0 into 0.0, which it equals.
            other => Number::of(other).map(|number| (number.to_float() + 0.0).to_bits()).hash(state),
        }
    }
}
