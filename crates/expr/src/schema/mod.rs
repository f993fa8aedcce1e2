//! JSON Schema, as ParseJson and Request triggers use it.

mod metered;

use std::fmt;
use std::sync::Arc;

use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Map, Value as Json};
use wdl::shortened;

use crate::{Value, effort};
use metered::{Metered, MeteredJson, unless_given_up};

/// More would only bury the first.
pub(crate) const MAX_VIOLATIONS: usize = 100;
pub(crate) const MAX_MESSAGE: usize = 300;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

#[derive(Debug, Clone)]
pub struct Schema {
    validator: Arc<Validator<MeteredJson>>,
    /// Whether one short string may take long to match, so that no check is brief.
    may_backtrack: bool,
}

/// One way in which a value misses its schema. It never quotes the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// A JSON pointer into the value.
    pub pointer: String,
    /// The schema's keyword, such as `type` or `required`.
    pub keyword: String,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.pointer.is_empty() { "the top level" } else { &self.pointer };
        write!(formatter, "at {place}, {}", self.message)
    }
}

impl Schema {
    /// A `$ref` that leads outside the schema is an error: nothing is ever fetched.
    pub fn new(schema: &Json) -> Result<Self, String> {
        let mut schema = if schema.is_null() { Json::Bool(true) } else { schema.clone() };
        // Like Azure's validator, read the keywords of drafts 3 to 7 whichever a schema names.
        let draft = match schema.get("$schema").and_then(Json::as_str) {
            Some(uri) if uri.contains("2020-12") => Draft::Draft202012,
            Some(uri) if uri.contains("2019-09") => Draft::Draft201909,
            _ => Draft::Draft7,
        };
        tidy(&mut schema);
        let validator = jsonschema::options_for::<MeteredJson>().with_draft(draft).offline().build(&schema);
        validator
            .map(|validator| Self { validator: Arc::new(validator), may_backtrack: may_backtrack(&schema) })
            .map_err(|error| format!("at #{}, {}", error.instance_path(), shortened(&error.to_string(), MAX_MESSAGE)))
    }

    /// It spends [`effort`]. A check that is given up doesn't pass.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let violation = |error: &ValidationError| Violation {
            pointer: shortened(&error.instance_path().to_string(), MAX_MESSAGE),
            keyword: error.kind().keyword().to_owned(),
            message: shortened(&error.masked_with(describe(error.instance())).to_string(), MAX_MESSAGE),
        };
        self.check(value, |errors| errors.iter().map(violation).collect()).unwrap_or_else(|| {
            let message = "the check was given up".to_owned();
            vec![Violation { pointer: String::new(), keyword: String::new(), message }]
        })
    }

    /// What `read` makes of the value's errors. None if the check was given up.
    pub(crate) fn check<T>(&self, value: &Value, read: impl FnOnce(&[ValidationError]) -> T) -> Option<T> {
        effort::spend(if self.may_backtrack { effort::BRIEF } else { 0 }).ok()?;
        effort::spend_on(std::slice::from_ref(value)).ok()?;
        let json = Json::from(value);
        let errors =
            unless_given_up(|| Vec::from_iter(self.validator.iter_errors(Metered(&json)).take(MAX_VIOLATIONS)));
        errors.map(|errors| read(&errors))
    }
}

/// Whether any text in a schema looks like a pattern with a lookaround or a backreference. Others match in linear time.
fn may_backtrack(schema: &Json) -> bool {
    let in_text = |text: &str| {
        ["(?=", "(?!", "(?<"].iter().any(|opening| text.contains(opening))
            || text.as_bytes().windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9']))
    };
    match schema {
        Json::String(text) => in_text(text),
        Json::Array(elements) => elements.iter().any(may_backtrack),
        Json::Object(members) => members.iter().any(|(name, member)| in_text(name) || may_backtrack(member)),
        _ => false,
    }
}

fn describe(instance: &Json) -> &'static str {
    match instance {
        Json::Null => "null",
        Json::Bool(_) => "the boolean",
        Json::Number(_) => "the number",
        Json::String(_) => "the string",
        Json::Array(_) => "the array",
        Json::Object(_) => "the object",
    }
}

/// Rewrites what Azure tolerates, here and in every subschema, into what the standard asks for.
fn tidy(schema: &mut Json) {
    let keywords = match schema {
        Json::Object(keywords) => keywords,
        Json::Array(schemas) => return schemas.iter_mut().for_each(tidy),
        _ => return,
    };
    keywords.retain(|keyword, value| keyword != "$schema" && (keyword == "const" || !value.is_null()));
    tidy_type(keywords);
    tidy_required(keywords);
    tidy_bound(keywords, "exclusiveMinimum", "minimum");
    tidy_bound(keywords, "exclusiveMaximum", "maximum");
    for (keyword, value) in keywords {
        match keyword.as_str() {
            "properties" | "patternProperties" | "definitions" | "$defs" | "dependencies" | "dependentSchemas" => {
                value.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(tidy);
            }
            "items"
            | "prefixItems"
            | "additionalItems"
            | "additionalProperties"
            | "contains"
            | "propertyNames"
            | "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "if"
            | "then"
            | "else" => tidy(value),
            _ => {}
        }
    }
}

/// Type names may be in capitals or repeated, and one that isn't a JSON type, such as `any`, allows anything.
fn tidy_type(keywords: &mut Map<String, Json>) {
    let Some(written) = keywords.get("type") else { return };
    let written = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    let known = |name: &Json| {
        TYPES.into_iter().find(|known| name.as_str().is_some_and(|name| known.eq_ignore_ascii_case(name)))
    };
    let mut types: Vec<&str> = written.iter().map(known).collect::<Option<_>>().unwrap_or_default();
    types.sort_unstable();
    types.dedup();
    match types[..] {
        [] => keywords.shift_remove("type"),
        [single] => keywords.insert("type".to_owned(), single.into()),
        _ => keywords.insert("type".to_owned(), types.into()),
    };
}

/// Draft 3 writes `"required": true` on the property itself, and later lists may repeat a name.
fn tidy_required(keywords: &mut Map<String, Json>) {
    let listed = keywords.get("required").and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str);
    let properties = keywords.get("properties").and_then(Json::as_object).into_iter().flatten();
    let marked = properties.filter(|(_, schema)| schema["required"] == true).map(|(name, _)| name.as_str());
    let mut seen = foldhash::HashSet::default();
    let names = Json::from_iter(listed.chain(marked).filter(|name| seen.insert(*name)));
    keywords.insert("required".to_owned(), names);
}

/// Draft 4 makes a bound exclusive with a flag beside it.
fn tidy_bound(keywords: &mut Map<String, Json>, exclusive: &str, inclusive: &str) {
    let Some(is_exclusive) = keywords.get(exclusive).and_then(Json::as_bool) else { return };
    keywords.shift_remove(exclusive);
    if is_exclusive && let Some(bound) = keywords.shift_remove(inclusive) {
        keywords.insert(exclusive.to_owned(), bound);
    }
}
