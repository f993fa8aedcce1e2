//! The one error type of every route, which picks the status and writes Azure's error body.

use api::ErrorBody;
use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use wdl::Problem;

use super::header;

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    error: api::Error,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, error: api::Error { code: code.to_owned(), message: message.into(), details: Vec::new() } }
    }

    pub fn bad_request(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub fn forbidden(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, message)
    }

    pub fn not_found(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, message)
    }

    pub fn conflict(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn error(&self) -> &api::Error {
        &self.error
    }

    pub fn invalid_content(message: impl Into<String>) -> Self {
        Self::bad_request("InvalidRequestContent", message)
    }

    pub fn invalid_definition(problems: Vec<Problem>) -> Self {
        let mut errors = problems.iter().filter(|problem| problem.is_error());
        let first = errors.next().map(ToString::to_string).unwrap_or_default();
        let mut refusal = Self::bad_request(
            "InvalidTemplate",
            match errors.count() {
                0 => format!("Not valid: {first}"),
                more => format!("Not valid: {first} (and {more} more)"),
            },
        );
        refusal.error.details = problems;
        refusal
    }

    pub fn no_workflow(name: &str) -> Self {
        engine::Error::NoWorkflow(name.to_owned()).into()
    }

    pub fn no_run() -> Self {
        engine::Error::NoRun.into()
    }

    pub fn no_trigger(name: &str) -> Self {
        Self::not_found("WorkflowTriggerNotFound", format!("The workflow has no trigger '{name}'."))
    }

    /// The cause goes to the log only: it may name paths or quote stored data.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("a request failed: {cause:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "InternalServerError", "The server failed. Its log says why.")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, 5.into())]),
            _ => None,
        };
        (self.status, advice, Json(ErrorBody { error: self.error })).into_response()
    }
}

impl From<engine::Error> for ApiError {
    fn from(error: engine::Error) -> Self {
        use engine::Error;
        let status = match error {
            Error::Invalid(problems) => return Self::invalid_definition(problems),
            Error::Store(error) => return error.into(),
            Error::Damaged(_) | Error::WrongKey => return Self::internal(error),
            Error::BadRequest { .. } => StatusCode::BAD_REQUEST,
            Error::NoWorkflow(_)
            | Error::NoRun
            | Error::NoVersion
            | Error::NoGate(_)
            | Error::NoQueue(_)
            | Error::NoWorker(_) => StatusCode::NOT_FOUND,
            Error::Disabled | Error::NotRunnable(_) | Error::Conflict { .. } => StatusCode::CONFLICT,
            Error::TooManyRuns | Error::Overloaded => StatusCode::TOO_MANY_REQUESTS,
            Error::OverBudget(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Draining => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.code(), error.to_string())
    }
}

impl From<engine::OverBudget> for ApiError {
    fn from(error: engine::OverBudget) -> Self {
        engine::Error::from(error).into()
    }
}

impl From<store::Error> for ApiError {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Corrupt(_) => return Self::internal(error),
            store::Error::PreconditionFailed(message) => {
                return Self::new(StatusCode::PRECONDITION_FAILED, api::error::PRECONDITION_FAILED, message);
            }
            _ => tracing::error!("a request failed: {error}"),
        }
        let message = "The database can't be used just now. The server's log says why.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "StoreUnavailable", message)
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        error.downcast::<store::Error>().map_or_else(Self::internal, Self::from)
    }
}

/// Gives the refusals that axum makes itself, such as of a method or a query, the same body as ours.
pub async fn as_json(response: Response) -> Response {
    let status = response.status();
    if !status.is_client_error() || header(response.headers(), CONTENT_TYPE) == Some("application/json") {
        return response;
    }
    let reason = status.canonical_reason().unwrap_or_default();
    let text = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let message = if text.is_empty() { reason.into() } else { String::from_utf8_lossy(&text) };
    ApiError::new(status, &reason.replace(' ', ""), message).into_response()
}
