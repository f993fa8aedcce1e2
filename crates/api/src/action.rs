use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wdl::Status;

use crate::run::RunLink;
use crate::schema::Time;
use crate::{ContentLink, Correlation, Fault, Resource};

/// An action, one repetition of an action in a loop, or one iteration of a loop.
pub type Action = Resource<ActionProperties>;
pub type RequestHistory = Resource<RequestHistoryProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionProperties {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub start_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub end_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
    pub can_resubmit: bool,
    pub correlation: Correlation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs_link: Option<ContentLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_link: Option<ContentLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracked_properties: Option<Value>,
    /// The attempts before the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retry_history: Vec<Retry>,
    /// Of a loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iteration_count: Option<u32>,
    /// Of an action inside a loop, whose data is in its repetitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repetition_count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracking_id: Option<String>,
    /// Of a repetition or an iteration, outermost loop first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repetition_indexes: Vec<RepetitionIndex>,

    /// How many of an action's repetitions failed or timed out, if any did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_repetition_count: Option<u32>,
    /// Taken over from the run that this one resubmits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// The run that a Workflow action started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child_run: Option<RunLink>,
}

impl ActionProperties {
    /// With nothing recorded but a status.
    pub fn new(status: Status, correlation: Correlation) -> Self {
        Self {
            status,
            code: None,
            start_time: None,
            end_time: None,
            error: None,
            can_resubmit: false,
            correlation,
            inputs_link: None,
            outputs_link: None,
            tracked_properties: None,
            retry_history: Vec::new(),
            iteration_count: None,
            repetition_count: None,
            failed_repetition_count: None,
            tracking_id: None,
            repetition_indexes: Vec::new(),
            reused: false,
            child_run: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
    #[schemars(with = "Time")]
    pub end_time: Timestamp,
    pub code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
    /// The reply to this attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_link: Option<ContentLink>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepetitionIndex {
    pub scope_name: String,
    pub item_index: u32,
}

/// Every action's record for one iteration of each loop: what a canvas shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Records {
    /// The loops that have begun an iteration.
    pub loops: BTreeMap<String, LoopPosition>,
    /// An action that hasn't been reached is absent.
    pub actions: BTreeMap<String, ActionProperties>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoopPosition {
    /// The iteration shown: the one asked for, else the first that failed, else the first.
    pub index: u32,
    pub count: u32,
    pub failed: u32,
}

/// One attempt of an outgoing call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestHistoryProperties {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub start_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub end_time: Option<Timestamp>,
    pub request: SentRequest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<ReceivedResponse>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SentRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReceivedResponse {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body_link: Option<ContentLink>,
}
