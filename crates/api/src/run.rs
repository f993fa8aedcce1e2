use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wdl::Status;

use crate::action::{ActionProperties, RepetitionIndex};
use crate::correction::Correction;
use crate::schema::Time;
use crate::version::VersionProperties;
use crate::{ContentLink, Correlation, Fault, Resource};

/// The header that names a run which a request has started.
pub const RUN_ID_HEADER: &str = "x-ms-workflow-run-id";

pub type Run = Resource<RunProperties>;

/// The lists across workflows leave out `outputs`, `response`, `caller`, `cancellation` and the trigger's links.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunProperties {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub wait_end_time: Option<Timestamp>,
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub end_time: Option<Timestamp>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
    pub correlation: Correlation,
    pub workflow: RunVersion,
    pub trigger: RunTrigger,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<RunResponse>,
    /// With `$expand=properties/actions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<BTreeMap<String, ActionProperties>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_run_id: Option<String>,

    pub workflow_name: String,
    #[serde(default)]
    pub lineage: Lineage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disposition: Option<Disposition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancellation: Option<Cancellation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<WaitingFor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// The run whose Workflow action started this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<CallingRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureSummary>,
    /// A test of a draft.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_test: bool,
    /// When retention removes the run, which can be resubmitted until then.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub expiry_time: Option<Timestamp>,
}

impl RunProperties {
    /// What stands in for the expiry time of a failure that is kept because it needs attention.
    pub fn kept_until(&self) -> Option<&'static str> {
        let is_kept = self.status.is_failure() && self.disposition.is_none() && self.expiry_time.is_none();
        is_kept.then_some("it is resubmitted or dismissed")
    }
}

/// The version that a run began with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunVersion {
    pub id: String,
    /// The version's number, or `draft` for a test.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// With `$expand=workflow/properties`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<VersionProperties>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunTrigger {
    pub name: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
    #[schemars(with = "Time")]
    pub end_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub scheduled_time: Option<Timestamp>,
    pub origin_history_name: String,
    pub correlation: Correlation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs_link: Option<ContentLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_link: Option<ContentLink>,
}

/// The Response action that answered the caller.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunResponse {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub start_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub end_time: Option<Timestamp>,
    pub correlation: Correlation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_link: Option<ContentLink>,
}

/// How a run is related to others by resubmits. Runs are given by name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lineage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    #[serde(default)]
    pub children: Vec<String>,
    /// `trigger`, `checkpoint`, `failure`, `action`, or `retry` for a child run that its caller tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What `by` corrected for this resubmit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
}

/// Who cancelled a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cancellation {
    pub by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The run that they cancelled, if it is one above this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

/// The optional body of `POST /workflows/{w}/runs/{r}/cancel`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cancel {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Disposition {
    Resubmitted,
    Dismissed,
}

/// Why an open run isn't moving.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WaitingFor {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub until: Option<Timestamp>,
    /// Where its oldest call that waits at a gate stands. The list across workflows leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueuePlace>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct QueuePlace {
    pub gate: String,
    /// 1 for the next to pass.
    pub place: u64,
}

/// A run of any workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunLink {
    pub workflow: String,
    pub run: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Caller")]
pub struct CallingRun {
    pub workflow: String,
    pub run: String,
    pub action: String,
}

/// The innermost action that failed the run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailureSummary {
    pub action: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repetition_indexes: Vec<RepetitionIndex>,
    pub code: String,
    pub message: String,
}

/// The body of `POST /workflows/{w}/runs`, which starts the latest version without waiting for its Response.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Start {
    /// The first trigger unless named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// The request's body, as text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// `application/json` unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
}

/// The answer to starting a run or testing a draft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Started {
    /// None when the trigger's conditions didn't hold or a poll found nothing; several with `splitOn`.
    pub runs: Vec<String>,
    /// False for a stateless workflow that keeps no history: its runs can't be opened.
    pub recorded: bool,
    /// The Response of a run that isn't recorded, as `{statusCode, headers, body}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<Value>,
}
