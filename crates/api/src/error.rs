use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::Problem;

/// The body of every answer of 400 and above.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorBody {
    pub error: Error,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub code: String,
    pub message: String,
    /// Every problem of a refused definition.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Problem>,
}

/// Why a run, an action or a trigger failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub code: String,
    pub message: String,
}

/// The code of the 422 for an `Idempotency-Key` with which a different request has been carried out.
pub const KEY_REUSED: &str = "IdempotencyKeyReused";

/// The code of the 412 for a stale `If-Match` or `If-None-Match`.
pub const PRECONDITION_FAILED: &str = "PreconditionFailed";

/// The code of the 404 for a workflow that the caller has no draft of.
pub const NO_DRAFT: &str = "DraftNotFound";
