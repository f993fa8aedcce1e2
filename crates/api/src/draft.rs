//! What the designer asks while a workflow is being written.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Fault;
use crate::action::RepetitionIndex;
use crate::run::Start;
use crate::schema::Time;

/// Says that someone has a draft of a workflow, and not what is in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftSummary {
    pub workflow: String,
    pub user: String,
    /// Whether it is the caller's.
    pub is_own: bool,
    #[schemars(with = "Time")]
    pub changed_time: Timestamp,
    pub etag: String,
}

/// The answer of `GET /drafts/{w}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SavedDraft {
    /// The text that was saved, which means nothing to the server.
    pub content: String,
    pub etag: String,
}

/// The body of `POST /workflows/{w}/test`, which runs a draft without publishing it and answers with
/// `Started`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Test {
    /// The text of a `workflow.json`.
    pub source: String,
    #[serde(default)]
    pub start: Start,
    /// A past run of this workflow, whose trigger is used in place of `start`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger_of_run: Option<String>,
}

/// The body of `POST /workflows/{w}/runs/{r}/evaluate`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Evaluate {
    /// A value as a definition would hold it, such as `"@body('Get')?['id']"`.
    pub expression: Value,
    /// The action in whose place to evaluate, which decides what `item()` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// A loop that isn't named is at its first iteration.
    #[serde(default)]
    pub repetition_indexes: Vec<RepetitionIndex>,
}

/// An expression that fails is an answer, not an error of the request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Evaluation {
    Value(Value),
    Error(Fault),
}

/// The answer of `GET /environment`: what the server checks a definition against, besides its other workflows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    /// The text of `host.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The names in `parameters.json`.
    pub parameters: Vec<String>,
    pub time_zones: Vec<String>,
}

/// The body of `POST /occurrences`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Schedule {
    /// A trigger's `recurrence`.
    pub recurrence: Value,
    /// The workflow and the trigger that it is for. If that trigger has this recurrence already, its own times are
    /// given. Otherwise they are those that publishing now would give.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    #[serde(default)]
    pub sliding_window: bool,
    /// A sliding window's `delay`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Occurrences {
    /// The next five, or none if there is an error.
    #[schemars(with = "Vec<Time>")]
    pub times: Vec<Timestamp>,
    /// Whether publishing makes the first of them fire at once.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_once: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
}

/// Parts a version's number from its workflow's former name, in a draft's base: `3 of payments`.
const OF: &str = " of ";

/// A draft's base, for when its workflow is no longer called `workflow`. Versions stay under the name that they had.
pub fn base_under(workflow: &str, base: &str) -> String {
    if base.contains(OF) { base.to_owned() } else { format!("{base}{OF}{workflow}") }
}

/// The address of the version that a draft of `workflow` began from.
pub fn base_path(workflow: &str, base: &str) -> String {
    let (version, workflow) = base.split_once(OF).unwrap_or((base, workflow));
    crate::path::version(workflow, version)
}
