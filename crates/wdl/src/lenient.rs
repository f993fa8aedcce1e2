//! Reading JSON as Azure does: keys in any letter case, null as absent, and numbers that may be written as text.

use serde_json::Value;

/// The member with this key, as it is spelt there. An exact match comes first.
pub fn entry<'a>(object: &'a Value, key: &str) -> Option<(&'a String, &'a Value)> {
    let members = object.as_object()?;
    members.get_key_value(key).or_else(|| members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)))
}

/// The member with this key, unless it is null.
pub fn member<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    entry(object, key).map(|(_, value)| value).filter(|value| !value.is_null())
}

pub fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::String(text) => text.trim().parse().ok(),
        _ => value.as_i64().or_else(|| value.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64)),
    }
}

/// The entry of a table of names that this value names.
pub fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Option<T> {
    let text = value.as_str()?;
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, choice)| *choice)
}

/// Whether a name is one of these, in any letter case.
pub fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}
