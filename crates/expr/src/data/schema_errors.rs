//! The `errors` of a ParseJson, in the shape and words of Azure's validator, Json.NET Schema. Handlers read them.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value as Json;
use wdl::shortened;

use crate::schema::{MAX_MESSAGE, MAX_VIOLATIONS};
use crate::{Schema, Value, equals};

/// In the order in which Azure lists them.
const TYPES: [(JsonType, &str); 7] = [
    (JsonType::String, "String"),
    (JsonType::Number, "Number"),
    (JsonType::Integer, "Integer"),
    (JsonType::Boolean, "Boolean"),
    (JsonType::Object, "Object"),
    (JsonType::Array, "Array"),
    (JsonType::Null, "Null"),
];

pub(super) fn list(schema: &Schema, content: &Value) -> Value {
    schema.check(content, |errors| entries(content, errors, &mut { MAX_VIOLATIONS })).unwrap_or_default().into()
}

/// `room` is how many more there may be, at any depth.
fn entries(content: &Value, errors: &[ValidationError], room: &mut usize) -> Vec<Value> {
    let mut listed = Vec::new();
    // Azure has one error for all the properties that an object lacks.
    let is_same_lack = |one: &ValidationError, other: &ValidationError| {
        missing(one).is_some()
            && (one.instance_path(), one.schema_path()) == (other.instance_path(), other.schema_path())
    };
    for group in errors.chunk_by(is_same_lack) {
        let error = &group[0];
        let (path, value) = locate(content, error.instance_path().as_str());
        let faults = match error.kind() {
            Kind::Required { .. } => {
                let names = Vec::from_iter(group.iter().filter_map(missing));
                let message = format!("Required properties are missing from object: {}.", names.join(", "));
                vec![(path, message, Value::array(names.into_iter().map(Value::from)))]
            }
            Kind::AdditionalProperties { unexpected } => Vec::from_iter(unexpected.iter().take(*room).map(|name| {
                let message = format!(
                    "Property '{name}' has not been defined and the schema does not allow additional properties."
                );
                (with_key(path.clone(), name), message, name.as_str().into())
            })),
            _ => vec![describe(error, path, value)],
        };
        for (path, message, value) in faults {
            let Some(left) = room.checked_sub(1) else { return listed };
            *room = left;
            let children = branches(error).iter().flat_map(|errors| entries(content, errors, room));
            let members = [
                ("message", shortened(&message, MAX_MESSAGE).into()),
                ("lineNumber", Value::Integer(0)),
                ("linePosition", Value::Integer(0)),
                ("path", path.into()),
                ("value", value),
                ("schemaId", schema_id(error).into()),
                ("errorType", error_type(error.kind()).into()),
                ("childErrors", Value::array(children)),
            ];
            listed.push(Value::object(members.into_iter().filter(|(_, value)| !value.is_null())));
        }
    }
    listed
}

fn missing<'e>(error: &'e ValidationError) -> Option<&'e str> {
    if let Kind::Required { property } = error.kind() { property.as_str() } else { None }
}

/// The errors of each schema of an `anyOf` or a `oneOf`.
fn branches<'e>(error: &'e ValidationError) -> &'e [Vec<ValidationError<'static>>] {
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } | Kind::OneOfMultipleValid { context } => context,
        _ => &[],
    }
}

/// The error's path, message and value. An array or an object is not repeated as the value.
fn describe(error: &ValidationError, path: String, value: &Value) -> (String, String, Value) {
    let size = value.as_array().map(<[_]>::len).or(value.as_object().map(|object| object.len()));
    let shown = if size.is_some() { Value::Null } else { value.clone() };
    let scalar = match value {
        Value::String(text) => format!("String '{}'", shortened(text, MAX_MESSAGE / 2)),
        _ => format!("{} {}", value.type_name(), shown.to_json()),
    };
    let json = || shortened(&value.to_json(), MAX_MESSAGE / 2);
    let count = size.unwrap_or(0);
    let counted = |what, relation, limit| {
        (path.clone(), format!("{what} count {count} {relation} count of {limit}."), Value::Integer(count as i64))
    };
    let bound = |limit: &Json| Value::from(limit).to_text().into_owned();
    let message = match error.kind() {
        Kind::Type { kind } => {
            let is_wanted = |known: JsonType| match kind {
                TypeKind::Single(wanted) => *wanted == known,
                TypeKind::Multiple(wanted) => wanted.contains(known),
            };
            let wanted = Vec::from_iter(TYPES.into_iter().filter(|it| is_wanted(it.0)).map(|it| it.1));
            format!(
                "Invalid type. Expected {} but got {}.",
                wanted.join(", "),
                value.type_name().replace("Float", "Number")
            )
        }
        Kind::Enum { .. } => format!("Value {} is not defined in enum.", json()),
        Kind::Constant { .. } => format!("Value {} does not match const.", json()),
        Kind::Maximum { limit } => format!("{scalar} exceeds maximum value of {}.", bound(limit)),
        Kind::Minimum { limit } => format!("{scalar} is less than minimum value of {}.", bound(limit)),
        Kind::ExclusiveMaximum { limit } | Kind::ExclusiveMinimum { limit } => {
            let end = error_type(error.kind());
            match (equals(value, &limit.into()), end) {
                (true, _) => format!("{scalar} equals {end} value of {} and exclusive {end} is true.", bound(limit)),
                (_, "maximum") => format!("{scalar} exceeds maximum value of {}.", bound(limit)),
                _ => format!("{scalar} is less than minimum value of {}.", bound(limit)),
            }
        }
        Kind::MultipleOf { multiple_of } => format!("{scalar} is not a multiple of {multiple_of}."),
        Kind::MaxLength { limit } => format!("{scalar} exceeds maximum length of {limit}."),
        Kind::MinLength { limit } => format!("{scalar} is less than minimum length of {limit}."),
        Kind::Pattern { pattern } => format!("{scalar} does not match regex pattern '{pattern}'."),
        Kind::Format { format } => format!("{scalar} does not validate against format '{format}'."),
        Kind::MaxItems { limit } => return counted("Array item", "exceeds maximum", limit),
        Kind::MinItems { limit } => return counted("Array item", "is less than minimum", limit),
        Kind::MaxProperties { limit } => return counted("Object property", "exceeds maximum", limit),
        Kind::MinProperties { limit } => return counted("Object property", "is less than minimum", limit),
        Kind::AdditionalItems { limit } => {
            format!("Index {} has not been defined and the schema does not allow additional items.", limit + 1)
        }
        Kind::UniqueItems => {
            let (mut seen, items) = (foldhash::HashSet::default(), value.as_array().unwrap_or_default());
            let index = items.iter().position(|item| !seen.insert(crate::value::Equal(item))).unwrap_or(0);
            let item = items.get(index).cloned().unwrap_or_default();
            return (format!("{path}[{index}]"), format!("Non-unique array item at index {index}."), item);
        }
        Kind::Contains => "No items match contains.".to_owned(),
        Kind::FalseSchema => "Schema always fails validation.".to_owned(),
        Kind::AnyOf { .. } => return (path, "JSON does not match any schemas from 'anyOf'.".into(), Value::Null),
        Kind::OneOfNotValid { .. } => {
            return (path, "JSON is valid against no schemas from 'oneOf'.".into(), Value::Null);
        }
        Kind::OneOfMultipleValid { context } => {
            let valid = context.iter().enumerate().filter(|(_, errors)| errors.is_empty());
            let valid = Vec::from_iter(valid.map(|(index, _)| index.to_string())).join(", ");
            let message =
                format!("JSON is valid against more than one schema from 'oneOf'. Valid schema indexes: {valid}.");
            return (path, message, Value::Null);
        }
        Kind::Not { .. } => return (path, "JSON is valid against schema from 'not'.".into(), Value::Null),
        _ => format!("{}.", error.masked_with("The value")),
    };
    (path, message, shown)
}

fn error_type(kind: &Kind) -> &str {
    match kind {
        Kind::ExclusiveMaximum { .. } => "maximum",
        Kind::ExclusiveMinimum { .. } => "minimum",
        Kind::FalseSchema => "valid",
        _ => kind.keyword(),
    }
}

/// The address of the schema that has the keyword.
fn schema_id(error: &ValidationError) -> String {
    let pointer = error.schema_path().as_str();
    let has_keyword = !matches!(error.kind(), Kind::FalseSchema);
    format!("#{}", pointer.rsplit_once('/').filter(|_| has_keyword).map_or(pointer, |(schema, _)| schema))
}

/// `/lines/0/sku` as `lines[0].sku`, and the value there.
fn locate<'v>(content: &'v Value, pointer: &str) -> (String, &'v Value) {
    pointer.split('/').skip(1).fold((String::new(), content), |(path, holder), step| {
        let step = step.replace("~1", "/").replace("~0", "~");
        let (path, found) = match holder {
            Value::Array(items) => (format!("{path}[{step}]"), step.parse().ok().and_then(|at: usize| items.get(at))),
            _ => (with_key(path, &step), holder.get(&step)),
        };
        (path, found.unwrap_or(holder))
    })
}

fn with_key(path: String, key: &str) -> String {
    if key.contains(['.', ' ', '\'', '/', '"', '[', ']', '(', ')', '\\', '\t', '\r', '\n']) {
        format!("{path}['{}']", key.replace('\\', "\\\\").replace('\'', "\\'"))
    } else if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}
