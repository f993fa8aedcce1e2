//! The XmlValidation, XmlParse and XmlCompose actions.

use std::sync::Arc;

use encoding_rs::Encoding;
use engine::{Artifact, ArtifactKind};
use expr::{Failure, Value};
use schemas::{ComposeOptions, Dtd, LineEnds, ParseOptions, ReaderSettings, Schema, Violation, WriterSettings};
use serde::Deserialize;

use super::schema::{self, DATES};
use super::{Cache, Job, invalid_inputs};

/// Of `indentChars` and `newLineChars`, which are written again for every element.
const MAX_SPACING: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parsing {
    root_node_qualified_name: Option<String>,
    xml_reader_settings: Option<XmlReader>,
    json_writer_settings: Option<JsonWriter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct XmlReader {
    dtd_processing: Option<DtdProcessing>,
    xml_normalization: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JsonWriter {
    ignore_attributes: bool,
    use_fully_qualified_names: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Composing {
    root_node_qualified_name: Option<String>,
    date_time_format: Option<String>,
    xml_writer_settings: Option<XmlWriter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct XmlWriter {
    encoding: Option<String>,
    omit_xml_declaration: bool,
    indent: bool,
    indent_chars: Option<String>,
    new_line_on_attributes: bool,
    new_line_chars: Option<String>,
    new_line_handling: Option<NewLineHandling>,
}

#[derive(Deserialize)]
enum DtdProcessing {
    Prohibit,
    Ignore,
    Parse,
}

#[derive(Deserialize)]
enum NewLineHandling {
    Replace,
    Entitize,
    None,
}

pub fn validate(job: &Job, cache: &Cache<Schema>) -> Result<Value, Failure> {
    let (artifact, schema) = compiled(job, cache)?;
    let invalid = |why: String| {
        let message = format!("The XML is not valid by the schema '{}': {why}.", artifact.name);
        Failure::bad_request("XmlValidationFailed", message)
    };
    let violations = schema.validate(&*job.xml()?).map_err(|why| invalid(why.to_string()))?;
    let Some(first) = violations.first() else { return Ok(expr::Object::default().into()) };
    let more = if violations.len() > 1 { ". The action's outputs list more" } else { "" };
    let outputs = Value::object([("body", Value::object([("validationEvents", events(&violations))]))]);
    Err(Failure { outputs: Some(outputs), ..invalid(format!("{first}{more}")) })
}

pub fn parse(job: &Job, cache: &Cache<Schema>, given: Parsing) -> Result<Value, Failure> {
    let (artifact, schema) = compiled(job, cache)?;
    let (reader, writer) =
        (given.xml_reader_settings.unwrap_or_default(), given.json_writer_settings.unwrap_or_default());
    let dtd = match reader.dtd_processing {
        Some(DtdProcessing::Prohibit) => Dtd::Prohibit,
        Some(DtdProcessing::Parse) => Dtd::Parse,
        Some(DtdProcessing::Ignore) | None => Dtd::Ignore,
    };
    let options = ParseOptions {
        root: given.root_node_qualified_name,
        reader: ReaderSettings { dtd, normalizes: reader.xml_normalization.unwrap_or(true) },
        ignores_attributes: writer.ignore_attributes,
        qualifies_names: writer.use_fully_qualified_names,
    };
    let failed = |why: String| {
        let message = format!("The XML can't be parsed with the schema '{}': {why}.", artifact.name);
        Failure::bad_request("XmlParseFailed", message)
    };
    let json = Value::from(&schema.to_json(&*job.xml()?, &options).map_err(|why| failed(why.to_string()))?);
    json.check_limits().map_err(|why| failed(why.to_string()))?;
    if json.size() > job.max_output {
        return Err(job.too_large());
    }
    Ok(Value::object([("body", Value::object([("json", json)]))]))
}

pub fn compose(job: &Job, cache: &Cache<Schema>, given: Composing) -> Result<Value, Failure> {
    let (artifact, schema) = compiled(job, cache)?;
    let options = ComposeOptions {
        root: given.root_node_qualified_name,
        dates: given.date_time_format.map(|format| (format, DATES)),
        writer: writer_settings(given.xml_writer_settings.unwrap_or_default())?,
    };
    let composed = schema.from_json(&with_all_digits(job.content()?), &options).map_err(|why| {
        let message = format!("The content can't be composed with the schema '{}': {why}.", artifact.name);
        Failure::bad_request("XmlComposeFailed", message)
    })?;
    let xml = schema::envelope(job, "application/xml", composed.xml)?;
    let body = Value::object([("xml", xml), ("validationEvents", events(&composed.violations))]);
    Ok(Value::object([("body", body)]))
}

fn compiled<'j>(job: &'j Job, cache: &Cache<Schema>) -> Result<(&'j Artifact, Arc<Schema>), Failure> {
    let artifact = job.artifact(ArtifactKind::Schema)?;
    Ok((artifact, cache.get(job, artifact, || schema::compile(job, artifact))?))
}

fn writer_settings(given: XmlWriter) -> Result<WriterSettings, Failure> {
    let spacing = |name: &str, text: Option<String>, usual: &str| match text {
        Some(text) if text.len() > MAX_SPACING || !text.trim_ascii().is_empty() => Err(invalid_inputs(format!(
            "'xmlWriterSettings.{name}' must be up to {MAX_SPACING} characters of white space."
        ))),
        text => Ok(text.unwrap_or_else(|| usual.to_owned())),
    };
    let usual = WriterSettings::default();
    let encoding = given.encoding.map(|label| {
        let unknown = || invalid_inputs(format!("The encoding '{label}' is not supported."));
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
    });
    Ok(WriterSettings {
        omits_declaration: given.omit_xml_declaration,
        encoding: encoding.transpose()?.unwrap_or(usual.encoding),
        indent: given.indent.then(|| spacing("indentChars", given.indent_chars, "  ")).transpose()?,
        attributes_on_lines: given.new_line_on_attributes,
        new_line: spacing("newLineChars", given.new_line_chars, &usual.new_line)?,
        line_ends: match given.new_line_handling {
            Some(NewLineHandling::Replace) => LineEnds::Replace,
            Some(NewLineHandling::Entitize) => LineEnds::Entitize,
            Some(NewLineHandling::None) => LineEnds::Keep,
            None => usual.line_ends,
        },
    })
}

/// A long number goes as text, since `serde_json` would round it.
fn with_all_digits(content: &Value) -> serde_json::Value {
    match content {
        Value::Numeral(digits) if !digits.contains(['e', 'E']) => (**digits).into(),
        Value::Array(elements) => elements.iter().map(with_all_digits).collect(),
        Value::Object(object) => object.iter().map(|(key, member)| (&**key, with_all_digits(member))).collect(),
        other => other.into(),
    }
}

/// In the shape of .NET's validation events.
fn events(violations: &[Violation]) -> Value {
    Value::array(violations.iter().map(|Violation { line, column, message }| {
        let message = Value::from(format!("{message}."));
        let place =
            [("lineNumber", *line), ("linePosition", *column)].map(|(key, at)| (key, Value::Integer(at as i64)));
        let exception = Value::object([("message", message.clone())].into_iter().chain(place));
        Value::object([("message", message), ("severity", "Error".into()), ("exception", exception)])
    }))
}
