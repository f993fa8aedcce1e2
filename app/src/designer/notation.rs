//! How a field's text stands for a JSON value.

use serde_json::{Value, json};
use wdl::Json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// Always a string.
    Text,
    /// A string in which `@` means nothing.
    Script,
    /// JSON if it reads as JSON, or else a string. So `7` is a number, and `"7"` and `seven` are strings.
    Any,
}

impl Notation {
    pub fn show(self, value: &Json) -> String {
        match value.as_str() {
            Some(text) if self != Self::Any || Json::parse(text).is_err() => text.to_owned(),
            _ => value.pretty().to_string().trim_end().to_owned(),
        }
    }

    pub fn read(self, text: &str) -> Json {
        let parsed = if self == Self::Any { Json::parse(text).ok() } else { None };
        parsed.unwrap_or_else(|| text.into())
    }

    /// Why text that looks like an object or an array is not one.
    pub fn caveat(self, text: &str) -> Option<String> {
        let problem =
            Json::parse(text).err().filter(|_| self == Self::Any && text.trim_start().starts_with(['{', '[']))?;
        Some(format!("Kept as text. {}", problem.message))
    }
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// A JSON schema that all the samples fit. Nothing is required, and what is only ever null may be anything.
pub fn schema_of(samples: &[&Value]) -> Value {
    let mut types: Vec<&str> = samples.iter().map(|sample| type_name(sample)).collect();
    types.sort_unstable();
    types.dedup();
    if types.contains(&"number") {
        types.retain(|name| *name != "integer");
    }
    let mut schema = match types[..] {
        [] | ["null"] => return json!({}),
        [name] => json!({ "type": name }),
        _ => json!({ "type": types }),
    };
    let objects = || samples.iter().filter_map(|sample| sample.as_object());
    for key in objects().flat_map(|object| object.keys()) {
        // In a definition, a key that starts with `@` is an expression unless that is doubled.
        let escaped = if key.starts_with('@') { format!("@{key}") } else { key.clone() };
        if schema.get("properties").is_none_or(|known| known.get(&escaped).is_none()) {
            let values: Vec<&Value> = objects().filter_map(|object| object.get(key)).collect();
            schema["properties"][escaped] = schema_of(&values);
        }
    }
    let items: Vec<&Value> = samples.iter().filter_map(|sample| sample.as_array()).flatten().collect();
    if !items.is_empty() {
        schema["items"] = schema_of(&items);
    }
    schema
}
