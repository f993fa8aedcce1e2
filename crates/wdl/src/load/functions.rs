//! The ARM template functions that need nothing but their arguments.

use serde_json::Value::{self, Array, Bool, Null, Number, Object, String as Text};

use crate::lenient::{entry, whole_number};

/// Azure refuses a larger template, so no value in one is longer.
const LONGEST_TEXT: usize = 4 << 20;

/// None if there is no such function, in lower case, or these arguments don't suit it.
pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    [collections, strings, logic, numbers].into_iter().find_map(|family| family(name, arguments))
}

pub(super) fn text(value: &Value) -> String {
    match value {
        Text(text) => text.clone(),
        Null => String::new(),
        Bool(true) => "True".to_owned(),
        Bool(false) => "False".to_owned(),
        other => other.to_string(),
    }
}

fn strings(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("concat", parts) => parts.iter().map(text).collect::<String>().into(),
        ("string", [value]) => text(value).into(),
        ("format", [Text(pattern), values @ ..]) => format(pattern, values)?.into(),
        ("json", [Text(json)]) => serde_json::from_str(json).ok()?,
        ("tolower", [Text(text)]) => text.to_lowercase().into(),
        ("toupper", [Text(text)]) => text.to_uppercase().into(),
        ("trim", [Text(text)]) => text.trim().into(),
        ("replace", [Text(text), Text(old), Text(new)]) if !old.is_empty() => joined(text.split(old), new)?.into(),
        ("join", [Array(items), Text(separator)]) => joined(items.iter().map(text), separator)?.into(),
        ("split", [Text(text), Text(separator)]) if !separator.is_empty() => text.split(separator).collect(),
        ("substring", [Text(text), start]) => part(text, count(start)?, usize::MAX),
        ("substring", [Text(text), start, length]) => part(text, count(start)?, count(length)?),
        ("take", [Text(text), length]) => part(text, 0, count(length)?),
        ("skip", [Text(text), start]) => part(text, count(start)?, usize::MAX),
        ("first", [Text(text)]) => part(text, 0, 1),
        ("last", [Text(text)]) => text.chars().last().map(String::from).unwrap_or_default().into(),
        ("startswith", [Text(text), Text(start)]) => text.to_lowercase().starts_with(&start.to_lowercase()).into(),
        ("endswith", [Text(text), Text(end)]) => text.to_lowercase().ends_with(&end.to_lowercase()).into(),
        ("contains", [Text(whole), part]) => whole.contains(&text(part)).into(),
        ("uricomponent", [Text(text)]) => text.bytes().map(percent_encoded).collect::<String>().into(),
        _ => return None,
    })
}

fn collections(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("concat", [Array(_), ..]) => all(arguments, Value::as_array)?.into_iter().flatten().cloned().collect(),
        ("union", [Object(_), ..]) => arguments.iter().cloned().reduce(merged)?,
        ("array", [array @ Array(_)]) => array.clone(),
        ("array", [_]) | ("createarray", _) => arguments.into(),
        ("createobject", pairs) => {
            pairs.chunks(2).map(|pair| Some((pair[0].as_str()?, pair.get(1)?.clone()))).collect::<Option<_>>()?
        }
        ("length", [value]) => length(value)?.into(),
        ("empty", [value]) => (length(value)? == 0).into(),
        ("first", [Array(items)]) => items.first().cloned().into(),
        ("last", [Array(items)]) => items.last().cloned().into(),
        ("take", [Array(items), length]) => items.iter().take(count(length)?).cloned().collect(),
        ("skip", [Array(items), start]) => items.iter().skip(count(start)?).cloned().collect(),
        ("contains", [Array(items), item]) => items.contains(item).into(),
        ("contains", [object @ Object(_), Text(key)]) => entry(object, key).is_some().into(),
        _ => return None,
    })
}

fn logic(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("equals", [left, right]) => (left == right).into(),
        ("not", [Bool(value)]) => (!value).into(),
        ("and", values) => (!all(values, Value::as_bool)?.contains(&false)).into(),
        ("or", values) => all(values, Value::as_bool)?.contains(&true).into(),
        ("coalesce", values) => values.iter().find(|value| !value.is_null()).cloned().into(),
        ("bool", [value @ Number(_)]) => (whole_number(value)? != 0).into(),
        ("bool", [value]) => text(value).to_ascii_lowercase().parse::<bool>().ok()?.into(),
        _ => return None,
    })
}

fn numbers(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, &all(arguments, whole_number)?[..]) {
        ("int", &[value]) => value.into(),
        ("add", &[left, right]) => left.checked_add(right)?.into(),
        ("sub", &[left, right]) => left.checked_sub(right)?.into(),
        ("mul", &[left, right]) => left.checked_mul(right)?.into(),
        ("div", &[left, right]) => left.checked_div(right)?.into(),
        ("mod", &[left, right]) => left.checked_rem(right)?.into(),
        ("min", values) => (*values.iter().min()?).into(),
        ("max", values) => (*values.iter().max()?).into(),
        ("less", [left, right]) => (left < right).into(),
        ("lessorequals", [left, right]) => (left <= right).into(),
        ("greater", [left, right]) => (left > right).into(),
        ("greaterorequals", [left, right]) => (left >= right).into(),
        _ => return None,
    })
}

fn all<'a, T>(values: &'a [Value], read: fn(&'a Value) -> Option<T>) -> Option<Vec<T>> {
    values.iter().map(read).collect()
}

fn count(value: &Value) -> Option<usize> {
    value.as_i64()?.max(0).try_into().ok()
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Null => Some(0),
        Text(text) => Some(text.encode_utf16().count()),
        Array(items) => Some(items.len()),
        Object(members) => Some(members.len()),
        Bool(_) | Number(_) => None,
    }
}

fn part(text: &str, start: usize, length: usize) -> Value {
    text.chars().skip(start).take(length).collect::<String>().into()
}

fn merged(first: Value, second: Value) -> Value {
    match (first, second) {
        (Object(mut members), Object(others)) => {
            for (key, other) in others {
                let slot = members.entry(key).or_insert(Null);
                *slot = merged(slot.take(), other);
            }
            Object(members)
        }
        (_, second) => second,
    }
}

fn joined(parts: impl Iterator<Item = impl AsRef<str>>, separator: &str) -> Option<String> {
    let mut whole = String::new();
    for (index, part) in parts.enumerate() {
        whole.extend([if index == 0 { "" } else { separator }, part.as_ref()]);
        if whole.len() > LONGEST_TEXT {
            return None;
        }
    }
    Some(whole)
}

/// Fills in `{0}` and the like; `{{` and `}}` stand for braces.
fn format(mut pattern: &str, values: &[Value]) -> Option<String> {
    let mut filled = String::new();
    while let Some(brace) = pattern.find(['{', '}']).filter(|_| filled.len() <= LONGEST_TEXT) {
        let (before, rest) = pattern.split_at(brace);
        filled += before;
        if rest.starts_with("{{") || rest.starts_with("}}") {
            filled += &rest[..1];
            pattern = &rest[2..];
        } else {
            let (index, after) = rest.strip_prefix('{')?.split_once('}')?;
            filled += &text(values.get(index.parse::<usize>().ok()?)?);
            pattern = after;
        }
    }
    (filled.len() <= LONGEST_TEXT).then(|| filled + pattern)
}

fn percent_encoded(byte: u8) -> String {
    let is_plain = byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
    if is_plain { char::from(byte).into() } else { format!("%{byte:02X}") }
}
