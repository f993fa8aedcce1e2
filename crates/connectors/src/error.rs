use engine::connector::{Outcome, Reply};
use expr::{Failure, Value};

use crate::parameters::Invalid;

/// Why a call has no reply to show. A message names at most an address's origin, as the rest may hold a secret.
#[derive(Debug)]
pub struct Error {
    failure: Failure,
    retryable: bool,
    in_doubt: bool,
}

impl Error {
    /// Trying again would end the same way.
    pub fn fatal(code: &'static str, message: impl Into<String>) -> Self {
        Failure::new(code, message).into()
    }

    pub fn retryable(code: &'static str, message: impl Into<String>) -> Self {
        Self::fatal(code, message).may_pass()
    }

    /// Lets the retry policy try again.
    pub fn may_pass(self) -> Self {
        Self { retryable: true, ..self }
    }

    /// `what` goes on from "Millrace can't".
    pub fn unsupported(what: &str) -> Self {
        Self::fatal("NotSupported", format!("Millrace can't {what}."))
    }

    /// Names the connection in a message that calls it "it".
    pub fn about_connection(mut self, name: &str) -> Self {
        if self.failure.error_code == "InvalidConnection" {
            self.failure.message = format!("The connection '{name}' can't be used. {}", self.failure.message);
        }
        self
    }

    /// For a fault that came after the request had gone out, so that it may have taken effect.
    pub fn in_doubt(self) -> Self {
        Self { in_doubt: true, ..self }
    }

    pub fn invalid_inputs(message: impl Into<String>) -> Self {
        Failure::bad_request("InvalidRequestInputs", message).into()
    }

    /// For a fault in a request that only prepares the call, such as that for a token. Its reply is not to be shown.
    pub fn in_preparation(self) -> Self {
        Self { in_doubt: false, ..self.with_outputs(None) }
    }

    pub fn with_outputs(mut self, outputs: Option<Value>) -> Self {
        self.failure.outputs = outputs;
        self
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { failure, retryable: false, in_doubt: false }
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Failure::from(invalid).into()
    }
}

impl From<engine::Error> for Error {
    fn from(error: engine::Error) -> Self {
        match error {
            // The store may be back for the next try.
            engine::Error::Store(_) => Self::retryable(error.code(), error.to_string()),
            _ => Failure::bad_request(error.code(), error.to_string()).into(),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.failure
    }
}

impl From<Error> for Outcome {
    fn from(Error { failure, retryable, in_doubt }: Error) -> Self {
        let reply = Reply { in_doubt, ..failure.into() };
        if retryable { Self::Retryable { reply, after: None } } else { Self::Done(reply) }
    }
}
