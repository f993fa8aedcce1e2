use std::borrow::Cow;

use crate::content::ContentError;
use crate::{Error, Value};

/// Why an action failed, in the terms that its record uses.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The action's `code`, such as `BadRequest`.
    pub code: Cow<'static, str>,
    /// Its `error.code`, such as `InvalidTemplate`.
    pub error_code: Cow<'static, str>,
    pub message: String,
    pub outputs: Option<Value>,
}

impl Failure {
    /// A failure whose two codes are the same.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code: code.into(), error_code: code.into(), message: message.into(), outputs: None }
    }

    pub fn bad_request(error_code: &'static str, message: impl Into<String>) -> Self {
        Self { error_code: error_code.into(), ..Self::new("BadRequest", message) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::bad_request("InvalidTemplate", error.to_string())
    }
}

impl From<ContentError> for Failure {
    fn from(error: ContentError) -> Self {
        Self::bad_request("InvalidRequestContent", format!("The content can't be used: {error}."))
    }
}
