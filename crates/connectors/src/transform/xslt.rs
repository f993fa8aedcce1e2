//! The Xslt action.

use engine::{ArtifactKind, Artifacts};
use expr::{Failure, Value, content};
use maps::xslt::{Library, Method, Request, Stylesheet};
use serde::Deserialize;

use super::map::{failure, limits};
use super::{Cache, Job, invalid_inputs};
use crate::parameters::Content;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    xslt_parameters: Option<Content>,
    transform_options: Option<String>,
}

pub struct Maps<'a>(pub &'a Artifacts);

impl Library for Maps<'_> {
    fn read(&self, name: &str) -> Result<String, String> {
        let map =
            self.0.find(ArtifactKind::Map, name).ok_or_else(|| format!("there is no '{name}' in Artifacts/Maps"))?;
        expr::decode_xml("", &map.bytes)
            .map(String::from)
            .map_err(|error| format!("'{name}' can't be read, as {error}"))
    }
}

pub fn apply(job: &Job, cache: &Cache<Stylesheet>, given: Options) -> Result<Value, Failure> {
    let (map, artifacts) = (job.artifact(ArtifactKind::Map)?, &*job.call.artifacts);
    let compile = || Stylesheet::compile(&map.name, &Maps(artifacts));
    let stylesheet = cache.get(job, map, || compile().map_err(|error| failure(job, map, "InvalidMap", error)))?;
    // Its `ApplyXsltOutputAttributes` changes nothing: they always apply.
    let options = given.transform_options.unwrap_or_default().to_lowercase();
    let prefers_text = options.contains("generatetextoutput");
    let request = Request {
        content: &*job.xml()?,
        parameters: &parameters(given.xslt_parameters)?,
        library: &Maps(artifacts),
        format_date: |instant, format, locale| {
            expr::time::format_in(instant, format, locale).map_err(|error| error.to_string())
        },
        prefers_text,
        limits: limits(job),
    };
    let mut output = stylesheet.transform(&request).map_err(|error| failure(job, map, "MapFailed", error))?;
    if !options.contains("disablebyteordermark") {
        output.bytes.splice(..0, output.byte_order_mark.iter().copied());
    }
    let media_type = output.media_type.as_deref().unwrap_or(match output.method {
        Method::Xml if !prefers_text => "application/xml",
        Method::Html => "text/html",
        _ => "text/plain",
    });
    let body = content::envelope(&format!("{media_type};charset={}", output.charset), &output.bytes);
    Ok(Value::object([("body", body)]))
}

/// One that is null keeps the map's default.
fn parameters(given: Option<Content>) -> Result<Vec<(String, String)>, Failure> {
    let Some(Content(given)) = given else { return Ok(Vec::new()) };
    let wrong_type =
        || invalid_inputs(format!("'xsltParameters' must be an object, and is of type {}.", given.type_name()));
    let text = |value: &Value| value.as_bool().map_or_else(|| value.to_text().into_owned(), |flag| flag.to_string());
    let members = given.as_object().ok_or_else(wrong_type)?.iter().filter(|(_, value)| !value.is_null());
    Ok(members.map(|(name, value)| (name.to_string(), text(value))).collect())
}
