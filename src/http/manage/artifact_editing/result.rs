//! An action's reply to a sample, as a person reads it.

use api::Fault;
use api::artifact::{ArtifactProperties, ArtifactTestResult};
use engine::connector::Reply;
use expr::Value;
use expr::content::{Envelope, decode_text};
use wdl::catalogue::Entry;
use wdl::pointer;

pub fn of(action: &Entry, reply: Reply) -> ArtifactTestResult {
    let at = |path: &str| pointer::keys(path).try_fold(reply.outputs.as_ref()?, |value, key| value.get(&key));
    let mut output = action.outputs.first().and_then(|main| at(main.path)).map(text);
    let is_cut = output.as_ref().is_some_and(|text| text.len() > ArtifactProperties::PREVIEWED);
    output.iter_mut().for_each(|text| text.truncate(text.floor_char_boundary(ArtifactProperties::PREVIEWED)));
    let events = at("/body/validationEvents").and_then(Value::as_array).unwrap_or_default();
    ArtifactTestResult {
        output,
        is_cut,
        failure: reply.error.as_ref().map(|it| Fault { code: it.code.to_string(), message: it.message.to_string() }),
        // A map's own output may have a member of that name.
        violations: events.iter().filter(|_| action.type_name.starts_with("Xml")).filter_map(violation).collect(),
    }
}

fn text(value: &Value) -> String {
    let decoded = |file: Envelope| Some(decode_text(file.content_type, &file.bytes().ok()?).ok()?.into_owned());
    value.as_str().map(str::to_owned).or_else(|| decoded(Envelope::of(value)?)).unwrap_or_else(|| {
        let json = value.to_json();
        wdl::Json::parse(&json).map_or(json, |parsed| parsed.pretty().to_string())
    })
}

fn violation(event: &Value) -> Option<String> {
    let part = |key| event.get("exception")?.get(key).map(Value::to_text);
    Some(format!("Line {}, column {}: {}", part("lineNumber")?, part("linePosition")?, part("message")?))
}
