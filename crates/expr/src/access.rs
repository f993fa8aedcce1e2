//! `value.name`, `value[key]` and their `?` forms.

use crate::error::{Result, fail, quoted};
use crate::{Context, Object, Value};

/// How many of an object's keys an error lists.
const LISTED_KEYS: usize = 8;

pub(crate) fn select<'a>(target: &'a Value, key: &Value, optional: bool) -> Result<&'a Value> {
    let found = match (target, key) {
        (Value::Object(object), Value::String(name)) => object.get(name).or_else(|| along_path(target, name)),
        (Value::Array(elements), Value::Integer(index)) => usize::try_from(*index).ok().and_then(|at| elements.get(at)),
        (Value::Null, _) => None,
        (Value::Object(_), _) => fail!("a property's name must be a string, not {}", key.type_name()),
        (Value::Array(_), _) => fail!("an array takes an integer index, so {} can't be selected", describe(key)),
        _ => fail!("{} can't be selected from a value of type {}", describe(key), target.type_name()),
    };
    match (found, target) {
        (Some(value), _) => Ok(value),
        (None, _) if optional => Ok(&Value::Null),
        (None, Value::Object(object)) => fail!("there is no property {}; {}", describe(key), list_keys(object)),
        (None, Value::Array(elements)) => fail!("index {} is outside an array of {}", describe(key), elements.len()),
        (None, _) => fail!("{} can't be selected from null; put ? before it to allow that", describe(key)),
    }
}

/// Loads only the values that the key leads through.
pub(crate) fn select_past_stubs(target: Value, key: &Value, optional: bool, context: &dyn Context) -> Result {
    let target = context.open(target)?;
    let target = key.as_str().map_or(Ok(target.clone()), |path| opened_along(&target, path, context))?;
    select(&target, key, optional).cloned()
}

/// A copy in which [`along_path`] meets no stub before the path's end.
fn opened_along(target: &Value, path: &str, context: &dyn Context) -> Result {
    let step = path.split_once('/').filter(|_| target.get(path).is_none());
    let Some(((name, rest), object)) = step.zip(target.as_object()) else { return Ok(target.clone()) };
    let mut opened = object.clone();
    if let Some(member) = object.get(name) {
        opened.set(name, opened_along(&context.open(member.clone())?, rest, context)?);
    }
    Ok(opened.into())
}

/// `['body/value']` is two steps, when no key has that name.
fn along_path<'a>(target: &'a Value, path: &str) -> Option<&'a Value> {
    let (first, rest) = path.split_once('/')?;
    let mut value = target.get(first)?;
    let mut rest = rest;
    loop {
        if let Some(found) = value.get(rest) {
            return Some(found);
        }
        let (name, tail) = rest.split_once('/')?;
        (value, rest) = (value.get(name)?, tail);
    }
}

fn describe(key: &Value) -> String {
    match key {
        Value::String(name) => quoted(name),
        Value::Integer(index) => index.to_string(),
        other => format!("a key of type {}", other.type_name()),
    }
}

fn list_keys(object: &Object) -> String {
    let keys: Vec<String> = object.iter().take(LISTED_KEYS).map(|(key, _)| quoted(key)).collect();
    match object.len() - keys.len() {
        _ if keys.is_empty() => "the object is empty".to_owned(),
        0 => format!("the object has {}", keys.join(", ")),
        more => format!("the object has {} and {more} more", keys.join(", ")),
    }
}
