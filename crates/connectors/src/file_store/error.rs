//! Failures, each with the status code that a workflow's error handler looks for.

use std::io::{self, ErrorKind};

use expr::{Failure, Value, content};

use super::path::FilePath;
use crate::error::Error;

/// A fault of the disk or the network share, which may pass.
const FILE_SYSTEM_ERROR: &str = "FileSystemError";

pub type Result<T> = std::result::Result<T, Failure>;

pub fn failure(status: u16, error_code: &'static str, message: String) -> Failure {
    let body = Value::object([("code", error_code.into()), ("message", message.as_str().into())]);
    let outputs = Some(Value::object([("statusCode", Value::Integer(status.into())), ("body", body)]));
    Failure { code: content::status_name(status).into(), error_code: error_code.into(), message, outputs }
}

pub fn not_found(path: &FilePath) -> Failure {
    failure(404, "PathNotFound", format!("'{path}' doesn't exist."))
}

pub fn exists(path: &FilePath) -> Failure {
    failure(409, "FileExists", format!("'{path}' exists already."))
}

pub fn outside(path: &str) -> Failure {
    failure(403, "PathOutsideRoot", format!("'{path}' leads out of the connection's folder."))
}

/// Lets the retry policy try a fault of the disk or the share again.
pub fn classified(failure: Failure) -> Error {
    if failure.error_code == FILE_SYSTEM_ERROR { Error::from(failure).may_pass() } else { failure.into() }
}

/// Says which path an error of the system is about.
pub trait At<T> {
    fn at(self, path: &FilePath) -> Result<T>;

    /// None where there is no such file.
    fn unless_absent(self) -> io::Result<Option<T>>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &FilePath) -> Result<T> {
        self.map_err(|error| {
            let (status, code) = match error.kind() {
                ErrorKind::NotFound => return not_found(path),
                ErrorKind::AlreadyExists => return exists(path),
                // cap-std's own refusal, as of a link.
                ErrorKind::PermissionDenied if error.raw_os_error().is_none() => return outside(&path.to_string()),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => (403, "AccessDenied"),
                ErrorKind::NotADirectory
                | ErrorKind::IsADirectory
                | ErrorKind::InvalidFilename
                | ErrorKind::InvalidInput
                | ErrorKind::CrossesDevices => (400, "InvalidPath"),
                _ => (500, FILE_SYSTEM_ERROR),
            };
            failure(status, code, format!("'{path}' can't be used: {error}."))
        })
    }

    fn unless_absent(self) -> io::Result<Option<T>> {
        match self {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }
}
