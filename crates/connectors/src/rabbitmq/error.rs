use lapin::ErrorKind;

use crate::error::Error;

/// AMQP's reply codes for a request that will be refused again, each with the code that a workflow sees.
const REFUSALS: [(u16, &str); 5] = [
    (403, "AccessRefused"),
    (404, "NotFound"),
    (405, "ResourceLocked"),
    (406, "PreconditionFailed"),
    (530, "NotAllowed"),
];

impl From<lapin::Error> for Error {
    fn from(error: lapin::Error) -> Self {
        if let ErrorKind::ProtocolError(refusal) = error.kind()
            && let Some(&(_, code)) = REFUSALS.iter().find(|(id, _)| *id == refusal.get_id())
        {
            return Self::fatal(code, format!("The broker refused: {}", refusal.get_message()));
        }
        Self::retryable("ConnectionFailed", format!("The connection to the broker failed: {error}"))
    }
}
