//! What the calls that a workflow makes and those that it answers have in common.

use std::borrow::Cow;

use hyper::header::{HeaderMap, HeaderName};

pub use super::spelling::{Spellings, spelled_as};

pub const WORKFLOW_ID: HeaderName = HeaderName::from_static("x-ms-workflow-id");
pub const WORKFLOW_NAME: HeaderName = HeaderName::from_static("x-ms-workflow-name");
pub const WORKFLOW_VERSION: HeaderName = HeaderName::from_static("x-ms-workflow-version");
pub const RUN_ID: HeaderName = HeaderName::from_static("x-ms-workflow-run-id");
pub const CLIENT_TRACKING_ID: HeaderName = HeaderName::from_static("x-ms-client-tracking-id");

/// A workflow sees the lines of a repeated header as one text.
pub fn joined<'a>(headers: &'a HeaderMap, name: &HeaderName, separator: &'a str) -> Cow<'a, str> {
    let lines = headers.get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.reduce(|text, line| text + separator + line).unwrap_or_default()
}
