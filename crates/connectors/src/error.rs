use engine::connector::{Outcome, Reply};
use expr::{Failure, Value};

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
        Self { failure: Failure::new(code, message), retryable: true, in_doubt: false }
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
