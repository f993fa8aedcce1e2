use api::ErrorBody;
use serde::{Deserialize, Serialize};
use wdl::Problem;

/// Why a request to the management API failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// No reply came.
    #[error("The server can't be reached.")]
    Unreachable,
    /// The server said no, and why.
    #[error("{message}")]
    Refused { status: u16, code: String, message: String, details: Vec<Problem> },
    /// The reply is not what this page was built for, as after an upgrade of the server.
    #[error("The server's reply can't be read ({0}). Reload the page.")]
    Unreadable(String),
}

impl Error {
    pub fn refusal(status: u16, body: &str) -> Self {
        match serde_json::from_str(body) {
            Ok(ErrorBody { error: api::Error { code, message, details } }) => {
                Self::Refused { status, code, message, details }
            }
            Err(_) => {
                let message = format!("The server answered {status}.");
                Self::Refused { status, code: String::new(), message, details: Vec::new() }
            }
        }
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
