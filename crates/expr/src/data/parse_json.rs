use serde_json::Value as Json;

use super::{invalid_input, schema_errors};
use crate::content::{self, Envelope};
use crate::{Compiled, Failure, Schema, Value};

#[derive(Debug)]
pub(super) struct ParseJson {
    /// Absent when the schema is computed anew for each run.
    schema: Option<Result<Schema, String>>,
}

impl ParseJson {
    pub fn new(schema: &Compiled) -> Self {
        Self { schema: schema.constant().map(compile) }
    }

    pub fn run(&self, content: &Value, schema: &Value) -> Result<Value, Failure> {
        let body = parse(content)?;
        let schema = self.schema.clone().unwrap_or_else(|| compile(schema));
        let schema = schema
            .map_err(|reason| Failure::bad_request("InvalidSchema", format!("The schema is wrong: {reason}.")))?;
        let violations = schema.violations(&body);
        let Some(first) = violations.first() else { return Ok(body) };
        Err(Failure {
            outputs: Some(Value::object([("errors", schema_errors::list(&schema, &body))])),
            ..Failure::new("ValidationFailed", format!("The content doesn't match the schema: {first}."))
        })
    }
}

/// Why a JSON schema, or the text of one, can't be used.
pub fn schema_error(schema: &Value) -> Option<String> {
    compile(schema).err()
}

fn compile(schema: &Value) -> Result<Schema, String> {
    match schema {
        Value::String(text) => Schema::new(&Json::from(&Value::parse(text).map_err(|error| error.to_string())?)),
        other => Schema::new(&other.into()),
    }
}

fn parse(content: &Value) -> Result<Value, Failure> {
    let not_json = |error| Failure::bad_request("InvalidJSON", format!("The content is not valid JSON: {error}."));
    match (content, Envelope::of(content)) {
        _ if content.is_null() || content.as_str() == Some("") => {
            Err(Failure::bad_request("InvalidTemplate", "'content' must have a value, but it is null or empty."))
        }
        (Value::String(text), _) => Value::parse(text).map_err(not_json),
        (_, Some(envelope)) if content::is_json(envelope.content_type) => {
            Value::parse(&content::decode_text(envelope.content_type, &envelope.bytes()?)?).map_err(not_json)
        }
        (_, Some(envelope)) => Err(invalid_input(format!(
            "'content' must be JSON, but its type is {}. Convert it with json() first.",
            crate::error::quoted(envelope.content_type)
        ))),
        _ => Ok(content.clone()),
    }
}
