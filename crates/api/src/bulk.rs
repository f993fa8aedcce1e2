//! Resubmitting, cancelling or dismissing many runs.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::filter::Filter;
use crate::resubmit::{ActionName, Effects, StartFrom};
use crate::schema::Time;
use crate::{Fault, Resource};

/// Send it with a bulk request, and a repeat of that request gets the first answer.
pub const IDEMPOTENCY_KEY_HEADER: &str = "idempotency-key";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OperationKind")]
pub enum Kind {
    Resubmit,
    Cancel,
    Dismiss,
}

/// The body of `POST /runs/resubmit`, `/runs/cancel` and `/runs/dismiss`. A dry run answers with a [`Count`];
/// otherwise the answer is 202 with the [`Operation`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "BulkRequest")]
pub struct Request {
    /// Runs by name. Give this or `filter`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    /// Runs to leave out of those that `filter` matches, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Runs a second. Without it, one run after another as fast as they are accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pace: Option<f64>,
    /// That of a dry run. The operation then takes just the runs that it counted, or the answer is 409 `PreviewOutdated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub dry_run: bool,

    /// This and the rest are for a resubmit, as in `Resubmit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<StartFrom>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions_to_resubmit: Vec<ActionName>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed_items_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Also runs that were resubmitted or dismissed before.
    pub include_handled: bool,
    /// Also child runs that the resubmit of a selected run covers.
    pub include_children: bool,
}

/// What a bulk request would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BulkCount")]
pub struct Count {
    /// The runs that it would act on.
    pub count: u64,
    /// Those, the skipped and the refused.
    pub selected: u64,
    pub skipped: Vec<Reason>,
    pub refused: Vec<Reason>,
    /// How many resubmits would start from their trigger.
    pub from_trigger: u64,
    #[serde(flatten)]
    pub effects: Effects,
    /// Send it back as `revision`.
    pub revision: String,
}

/// Why some runs would be left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BulkReason")]
pub struct Reason {
    pub code: String,
    pub message: String,
    pub count: u64,
}

pub type Operation = Resource<OperationProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OperationProperties {
    pub kind: Kind,
    pub status: State,
    pub by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pace: Option<f64>,
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub end_time: Option<Timestamp>,
    pub progress: Progress,
    /// One page, oldest run first. Left out of `GET /operations`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<RunOutcome>,
    /// The operation again, with the next page of outcomes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_link: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OperationState")]
pub enum State {
    Running,
    /// Every run has its outcome.
    Completed,
    /// The runs that it hadn't reached stay `Pending`.
    Stopped,
}

/// How many runs have each outcome.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub total: u64,
    pub pending: u64,
    pub done: u64,
    pub skipped: u64,
    pub refused: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunOutcome {
    pub run: String,
    /// Absent when there is no such run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    pub outcome: Outcome,
    /// Why it was skipped or refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Fault>,
    /// The run that a resubmit started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_run: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Outcome {
    Pending,
    Done,
    /// There was nothing to do, or doing it would have repeated work.
    Skipped,
    /// It was tried and can't be done.
    Refused,
}
