//! The FlatFileDecoding and FlatFileEncoding actions.

use std::sync::Arc;

use encoding_rs::UTF_8;
use engine::{Artifact, ArtifactKind};
use expr::content::{self, Envelope};
use expr::{Failure, Value};
use schemas::{Content, Encoded, FlatFile, FlatFileOptions};
use serde::Deserialize;

use super::schema::{self, DATES};
use super::{Cache, Job, invalid_inputs};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Encoding {
    empty_node_generation_mode: Option<EmptyNodes>,
    xml_normalization: Option<bool>,
}

#[derive(Deserialize)]
enum EmptyNodes {
    ForcedDisabled,
    HonorSchemaNodeProperty,
    ForcedEnabled,
}

pub fn decode(job: &Job, cache: &Cache<FlatFile>) -> Result<Value, Failure> {
    let (artifact, layout) = layout(job, cache)?;
    let given = job.content()?;
    let decoded = match (given.as_str(), Envelope::of(given)) {
        _ if let Some(bytes) = content::undecoded(given) => layout.decode(Content::Bytes(bytes, None)),
        (Some(text), _) => layout.decode(Content::Text(text)),
        (_, Some(file)) => layout.decode(Content::Bytes(&file.bytes()?, content::charset(file.content_type)?)),
        _ => {
            let kind = given.type_name();
            return Err(invalid_inputs(format!("'content' must be text or a file, and is of type {kind}.")));
        }
    };
    let text = decoded.map_err(|why| {
        let message = format!("The file can't be decoded with the schema '{}': {why}.", artifact.name);
        Failure::bad_request("FlatFileDecodingFailed", message)
    })?;
    Ok(Value::object([("body", schema::envelope(job, "application/xml", Encoded { text, encoding: UTF_8 })?)]))
}

pub fn encode(job: &Job, cache: &Cache<FlatFile>, given: Encoding) -> Result<Value, Failure> {
    let (artifact, layout) = layout(job, cache)?;
    let generates_empty_nodes = match given.empty_node_generation_mode {
        Some(EmptyNodes::ForcedDisabled) => Some(false),
        Some(EmptyNodes::ForcedEnabled) => Some(true),
        Some(EmptyNodes::HonorSchemaNodeProperty) | None => None,
    };
    let options = FlatFileOptions { generates_empty_nodes, normalizes: given.xml_normalization.unwrap_or(true) };
    let file = layout.encode(&*job.xml()?, options).map_err(|why| {
        let message = format!("The XML can't be encoded with the schema '{}': {why}.", artifact.name);
        Failure::bad_request("FlatFileEncodingFailed", message)
    })?;
    schema::check_size(job, &file.text)?;
    // Text would be saved as UTF-8, so another code page has to travel as bytes.
    let body = if file.encoding == UTF_8 { file.text.into() } else { schema::envelope(job, "text/plain", file)? };
    Ok(Value::object([("body", body)]))
}

fn layout<'j>(job: &'j Job, cache: &Cache<FlatFile>) -> Result<(&'j Artifact, Arc<FlatFile>), Failure> {
    let artifact = job.artifact(ArtifactKind::Schema)?;
    let compile =
        || FlatFile::new(&schema::compile(job, artifact)?, DATES).map_err(|why| schema::unusable(artifact, why));
    Ok((artifact, cache.get(job, artifact, compile)?))
}
