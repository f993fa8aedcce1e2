use engine::operation::Outcome;
use expr::Failure;

/// Why a call has no reply to show. A message names at most an address's origin, as the rest may hold a secret.
#[derive(Debug)]
pub struct Error {
    failure: Failure,
    retryable: bool,
}

impl Error {
    /// Trying again would end the same way.
    pub fn fatal(code: &'static str, message: impl Into<String>) -> Self {
        Failure::new(code, message).into()
    }

    pub fn retryable(code: &'static str, message: impl Into<String>) -> Self {
        Self { failure: Failure::new(code, message), retryable: true }
    }

    pub fn invalid_inputs(message: impl Into<String>) -> Self {
        Failure::bad_request("InvalidRequestInputs", message).into()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { failure, retryable: false }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.failure
    }
}

impl From<Error> for Outcome {
    fn from(Error { failure, retryable }: Error) -> Self {
        let reply = failure.into();
        if retryable { Self::Retryable { reply, after: None } } else { Self::Done(reply) }
    }
}
