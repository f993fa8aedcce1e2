//! What Xslt and Liquid share.

use engine::Artifact;
use expr::Failure;
use maps::{Error, Limits};

use super::{Job, OUTPUT_SETTING};

pub const NOT_SUPPORTED: &str = "MapNotSupported";

pub fn limits(job: &Job) -> Limits<'_> {
    Limits { max_output: job.max_output, abandoned: &job.abandoned }
}

/// `code` is for a fault of the map's own.
pub fn failure(job: &Job, map: &Artifact, code: &'static str, error: Error) -> Failure {
    match error {
        Error::TooLarge => job.too_large(),
        Error::OutOfMemory => {
            let advice = format!(" The app setting {OUTPUT_SETTING} sets how much.");
            Failure { message: message(map, &error) + &advice, ..job.too_large() }
        }
        Error::Content(_) => Failure::bad_request("InvalidRequestContent", message(map, &error)),
        Error::Unsupported(_) => Failure::bad_request(NOT_SUPPORTED, message(map, &error)),
        Error::Map(_) | Error::Abandoned => Failure::bad_request(code, message(map, &error)),
    }
}

pub fn message(map: &Artifact, error: &Error) -> String {
    match error {
        Error::Unsupported(_) => {
            format!("Millrace runs plain XSLT 1.0, and can't run the map '{}': {error}.", map.name)
        }
        _ => format!("The map '{}' can't be applied: {error}.", map.name),
    }
}
