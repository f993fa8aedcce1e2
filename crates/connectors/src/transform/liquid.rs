//! The Liquid action, in its four kinds.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use engine::{Artifact, ArtifactKind};
use expr::content::{self, Envelope};
use expr::effort::Limit;
use expr::{Failure, Schema, Value, time};
use jiff::Timestamp;
use maps::liquid::{self, Decimal, Formats, Template};
use serde::Deserialize;

use super::map::{failure, limits};
use super::{Cache, Job, invalid_inputs};
use crate::parameters::Content;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    transformed_content_schema: Option<Content>,
}

/// .NET's formats, with the time at which the action began.
struct DotNet(Timestamp);

impl Formats for DotNet {
    fn now(&self) -> String {
        time::format_timestamp(self.0)
    }

    fn date(&self, text: &str, format: &str) -> Result<Option<String>, String> {
        match time::reformat(text, format, self.0) {
            Err(_) if time::reformat(text, "o", self.0).is_err() => Ok(None),
            written => written.map(Some).map_err(|error| error.to_string()),
        }
    }

    fn currency(&self, amount: Decimal, locale: &str) -> Result<String, String> {
        expr::format_number(amount, "C", locale).map_err(|error| error.to_string())
    }
}

pub fn compile(map: &Artifact) -> Result<Template, maps::Error> {
    let text = content::decode_text("", &map.bytes).map_err(|error| maps::Error::new(error.to_string()))?;
    Template::compile(&map.name, &text)
}

pub fn apply(job: &Job, cache: &Cache<Template>, options: Options) -> Result<Value, Failure> {
    let (from, to) = job.call.settings.entry.and_then(|entry| entry.name().split_once("To")).unwrap_or_default();
    let map = job.artifact(ArtifactKind::Map)?;
    let template = cache.get(job, map, || compile(map).map_err(|error| failure(job, map, "InvalidMap", error)))?;
    let failed = |error| failure(job, map, "MapFailed", error);
    let content = match from {
        "Xml" => liquid::Value::from_xml(&*job.xml()?).map_err(failed)?,
        _ => convert(&json(job.content()?)?),
    };
    let text = template.render(content, &DotNet(Timestamp::now()), limits(job)).map_err(failed)?;
    if to == "Text" {
        return Ok(Value::object([("body", text.into())]));
    }
    let not_json = |error| failed(maps::Error::new(format!("what it wrote is not valid JSON: {error}")));
    let body = Value::parse(&text).map_err(not_json)?;
    options.transformed_content_schema.map_or(Ok(()), |schema| validate(job, &body, &schema.0))?;
    Ok(Value::object([("body", body)]))
}

/// A file's content or a string is read as JSON. A string that isn't JSON is the content itself.
fn json(content: &Value) -> Result<Value, Failure> {
    match (content.as_str(), Envelope::of(content)) {
        (Some(text), _) => match text.trim_start_matches('\u{feff}').trim_start() {
            text if text.starts_with(['{', '[']) => Ok(Value::parse(text).map_err(content::ContentError::from)?),
            _ => Ok(content.clone()),
        },
        (_, Some(file)) => {
            let parsed = Value::parse(&content::decode_text(file.content_type, &file.bytes()?)?);
            Ok(parsed.map_err(content::ContentError::from)?)
        }
        _ => Ok(content.clone()),
    }
}

/// As in Azure, null is empty text rather than nil.
fn convert(value: &Value) -> liquid::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => liquid::Value::Bool(*flag),
        Value::Integer(number) => liquid::Value::Integer(*number),
        Value::Float(number) => liquid::Value::number(&number.to_string()),
        Value::Decimal(number) => liquid::Value::Decimal(*number),
        Value::Numeral(digits) => liquid::Value::number(digits),
        Value::String(text) => liquid::Value::Text(expr::Text::clone(text)),
        Value::Stub(_) => unreachable!("a call's inputs are loaded"),
        Value::Array(items) => liquid::Value::list(items.iter().map(convert)),
        Value::Object(members) => liquid::Value::object(members.iter().map(|(name, it)| (name.clone(), convert(it)))),
    }
}

fn validate(job: &Job, body: &Value, schema: &Value) -> Result<(), Failure> {
    let schema = Schema::new(&serde_json::Value::from(&json(schema)?))
        .map_err(|error| invalid_inputs(format!("'transformedContentSchema' is not a valid schema: {error}.")))?;
    let (abandoned, mut violations) = (job.abandoned.clone(), Vec::new());
    Limit::Until(Arc::new(move || abandoned.load(Ordering::Relaxed)))
        .attempt(|| violations.extend(schema.violations(body).iter().map(ToString::to_string)));
    if violations.is_empty() {
        return Ok(());
    }
    let message = format!("The output doesn't fit 'transformedContentSchema': {}.", violations.join("; "));
    Err(Failure::bad_request("ValidationFailed", message))
}
