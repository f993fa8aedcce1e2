//! Data that an operator puts right for a resubmit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::RawJson;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GivenResult {
    /// What `outputs()` gives for the action. For a call that is `{"statusCode", "headers", "body"}`.
    pub outputs: RawJson,
    /// In a loop: the indexes of one repetition, outermost first. Without them, each that failed gets the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indexes: Option<Vec<u32>>,
}

/// The answer of `GET /workflows/{w}/runs/{r}/correctable`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Correctable {
    /// The trigger's body, to edit. Absent if it is secured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// Otherwise the body is text, and is sent back as a string.
    pub is_json: bool,
    /// The first 200 executions that can be given a result.
    pub failures: Vec<FailedExecution>,
}

impl Correctable {
    /// The `triggerBody` for an edit of `body`.
    pub fn trigger_body(&self, edited: &str) -> serde_json::Result<RawJson> {
        if self.is_json { RawJson::parse(edited) } else { RawJson::quote(edited) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailedExecution {
    pub name: String,
    pub indexes: Vec<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Correction {
    /// The action that was given a result. Absent for the trigger's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    pub repetitions: u64,
    /// The data is secured, or the reader may not see it, so there are no differences.
    pub hidden: bool,
    /// The first 20, with long values shortened.
    pub differences: Vec<Difference>,
    /// How many more there are.
    pub omitted: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// A JSON pointer into the body or the outputs.
    pub pointer: String,
    /// Absent for a member that was added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}
