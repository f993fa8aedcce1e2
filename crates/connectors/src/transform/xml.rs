//! The XmlValidation, XmlParse and XmlCompose actions.

use std::sync::Arc;

use encoding_rs::Encoding;
use engine::{Artifact, ArtifactKind};
use expr::{Failure, Value};
use schemas::{ComposeOptions, Dtd, LineEnds, ParseOptions, ReaderSettings, Schema, Violation, WriterSettings};

use super::schema::{self, DATES, Inputs};
use super::{Cache, Job, Transform, invalid_inputs};

const DTD_MODES: [(&str, Dtd); 3] = [("Prohibit", Dtd::Prohibit), ("Ignore", Dtd::Ignore), ("Parse", Dtd::Parse)];
const LINE_END_MODES: [(&str, LineEnds); 3] =
    [("Replace", LineEnds::Replace), ("Entitize", LineEnds::Entitize), ("None", LineEnds::Keep)];
/// Of `indentChars` and `newLineChars`, which are written again for every element.
const MAX_SPACING: usize = 16;

#[derive(Default)]
pub struct Validation(Cache<Schema>);

#[derive(Default)]
pub struct Parse(Cache<Schema>);

#[derive(Default)]
pub struct Compose(Cache<Schema>);

impl Transform for Validation {
    fn run(&self, job: &Job) -> Result<Value, Failure> {
        let (artifact, schema) = compiled(job, &self.0)?;
        let invalid = |why: String| {
            let message = format!("The XML is not valid by the schema '{}': {why}.", artifact.name);
            Failure::bad_request("XmlValidationFailed", message)
        };
        let violations = schema.validate(&job.xml()?).map_err(|why| invalid(why.to_string()))?;
        let Some(first) = violations.first() else { return Ok(expr::Object::default().into()) };
        let more = if violations.len() > 1 { ". The action's outputs list more" } else { "" };
        let outputs = Value::object([("body", Value::object([("validationEvents", events(&violations))]))]);
        Err(Failure { outputs: Some(outputs), ..invalid(format!("{first}{more}")) })
    }
}

impl Transform for Parse {
    fn run(&self, job: &Job) -> Result<Value, Failure> {
        let (artifact, schema) = compiled(job, &self.0)?;
        let inputs = Inputs(job);
        let options = ParseOptions {
            root: inputs.text("rootNodeQualifiedName"),
            reader: ReaderSettings {
                dtd: inputs.choice("xmlReaderSettings.dtdProcessing", &DTD_MODES)?.unwrap_or(Dtd::Ignore),
                normalizes: inputs.flag("xmlReaderSettings.xmlNormalization")?.unwrap_or(true),
            },
            ignores_attributes: inputs.flag("jsonWriterSettings.ignoreAttributes")? == Some(true),
            qualifies_names: inputs.flag("jsonWriterSettings.useFullyQualifiedNames")? == Some(true),
        };
        let failed = |why: String| {
            let message = format!("The XML can't be parsed with the schema '{}': {why}.", artifact.name);
            Failure::bad_request("XmlParseFailed", message)
        };
        let json = Value::from(&schema.to_json(&job.xml()?, &options).map_err(|why| failed(why.to_string()))?);
        json.check_limits().map_err(|why| failed(why.to_string()))?;
        if json.size() > job.max_output {
            return Err(job.too_large());
        }
        Ok(Value::object([("body", Value::object([("json", json)]))]))
    }
}

impl Transform for Compose {
    fn run(&self, job: &Job) -> Result<Value, Failure> {
        let (artifact, schema) = compiled(job, &self.0)?;
        let inputs = Inputs(job);
        let options = ComposeOptions {
            root: inputs.text("rootNodeQualifiedName"),
            dates: inputs.text("dateTimeFormat").map(|format| (format, DATES)),
            writer: writer_settings(&inputs)?,
        };
        let composed = schema.from_json(&with_all_digits(job.content()?), &options).map_err(|why| {
            let message = format!("The content can't be composed with the schema '{}': {why}.", artifact.name);
            Failure::bad_request("XmlComposeFailed", message)
        })?;
        let xml = schema::envelope(job, "application/xml", composed.xml)?;
        let body = Value::object([("xml", xml), ("validationEvents", events(&composed.violations))]);
        Ok(Value::object([("body", body)]))
    }
}

fn compiled<'j>(job: &'j Job, cache: &Cache<Schema>) -> Result<(&'j Artifact, Arc<Schema>), Failure> {
    let artifact = job.artifact(ArtifactKind::Schema)?;
    Ok((artifact, cache.get(job, artifact, || schema::compile(job, artifact))?))
}

fn writer_settings(inputs: &Inputs) -> Result<WriterSettings, Failure> {
    let spacing = |path: &str, usual: &str| match inputs.text(path) {
        Some(text) if text.len() > MAX_SPACING || !text.trim_ascii().is_empty() => {
            Err(invalid_inputs(format!("'{path}' must be up to {MAX_SPACING} characters of white space.")))
        }
        text => Ok(text.unwrap_or_else(|| usual.to_owned())),
    };
    let usual = WriterSettings::default();
    let encoding = inputs.text("xmlWriterSettings.encoding").map(|label| {
        let unknown = || invalid_inputs(format!("The encoding '{label}' is not supported."));
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
    });
    let indents = inputs.flag("xmlWriterSettings.indent")? == Some(true);
    Ok(WriterSettings {
        omits_declaration: inputs.flag("xmlWriterSettings.omitXmlDeclaration")? == Some(true),
        encoding: encoding.transpose()?.unwrap_or(usual.encoding),
        indent: indents.then(|| spacing("xmlWriterSettings.indentChars", "  ")).transpose()?,
        attributes_on_lines: inputs.flag("xmlWriterSettings.newLineOnAttributes")? == Some(true),
        new_line: spacing("xmlWriterSettings.newLineChars", &usual.new_line)?,
        line_ends: inputs.choice("xmlWriterSettings.newLineHandling", &LINE_END_MODES)?.unwrap_or(usual.line_ends),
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
