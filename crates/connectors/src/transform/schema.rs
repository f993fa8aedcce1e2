//! What the actions that take a schema share.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use engine::{Artifact, ArtifactKind, Artifacts};
use expr::{Failure, Value, content, time};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use schemas::{DateFormats, Encoded, Schema, SchemaFile};

use super::Job;

pub const DATES: DateFormats = DateFormats {
    read: |text, format| time::parse_exact(text, format, Timestamp::now()).ok(),
    write: |text, format| time::reformat(text, format, Timestamp::now()).ok(),
};

pub fn compile(job: &Job, artifact: &Artifact) -> Result<Schema, Failure> {
    let find = |from: &str, location: &str| imported(&job.call.artifacts, from, location).map(file).transpose();
    let first = file(artifact).map_err(|why| unusable(artifact, why))?;
    Schema::compile(first, find).map_err(|why| unusable(artifact, why))
}

pub fn unusable(artifact: &Artifact, why: impl ToString) -> Failure {
    Failure::bad_request("InvalidSchema", format!("The schema '{}' can't be used: {}.", artifact.name, why.to_string()))
}

pub fn file(artifact: &Artifact) -> Result<SchemaFile, String> {
    let text = expr::decode_xml("text/xml", &artifact.bytes);
    let text = text.map_err(|why| format!("'{}' can't be read, as {why}", artifact.name))?;
    Ok(SchemaFile { name: artifact.name.clone(), text: text.into_owned() })
}

/// The schema at a path from another, or else one with that file's name: an upload loses the folders, and an address
/// is never fetched.
pub fn imported<'a>(artifacts: &'a Artifacts, from: &str, location: &str) -> Option<&'a Artifact> {
    let location = percent_decode_str(location).decode_utf8_lossy();
    let mut path: Vec<_> = from.split('/').collect();
    path.pop();
    for part in location.split(['/', '\\']) {
        match part {
            "." => {}
            ".." => _ = path.pop(),
            _ => path.push(part),
        }
    }
    let find = |name: &str| artifacts.find(ArtifactKind::Schema, name);
    find(&path.join("/")).or_else(|| find(path.last()?))
}

/// A document as binary content in its encoding.
pub fn envelope(job: &Job, media_type: &str, Encoded { mut text, encoding }: Encoded) -> Result<Value, Failure> {
    check_size(job, &text)?;
    let content_type = format!("{media_type}; charset={}", encoding.name().to_ascii_lowercase());
    if encoding == UTF_8 {
        return Ok(content::envelope(&content_type, text.as_bytes()));
    }
    if encoding == UTF_16LE || encoding == UTF_16BE {
        text.insert(0, '\u{feff}');
    }
    Ok(content::envelope(&content_type, &content::encode_text(text, Some(&content_type))?))
}

pub fn check_size(job: &Job, text: &str) -> Result<(), Failure> {
    if text.len() > job.max_output { Err(job.too_large()) } else { Ok(()) }
}
