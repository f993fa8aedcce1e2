use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wdl::Status;

use crate::schema::Time;
use crate::workflow::State;
use crate::{ContentLink, Correlation, Fault, Reference, Resource};

pub type Trigger = Resource<TriggerProperties>;
pub type History = Resource<HistoryProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TriggerProperties {
    pub provisioning_state: String,
    #[schemars(with = "Time")]
    pub created_time: Timestamp,
    #[schemars(with = "Time")]
    pub changed_time: Timestamp,
    pub state: State,
    /// Of the newest history, refused calls apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub last_execution_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub next_execution_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<Value>,
    /// The latest version.
    pub workflow: Reference,
}

/// One time that a trigger was checked or called.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryProperties {
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub end_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub scheduled_time: Option<Timestamp>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Why it failed, or why it didn't fire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
    pub fired: bool,
    pub tracking_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation: Option<Correlation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs_link: Option<ContentLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_link: Option<ContentLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Reference>,
    /// Present when the caller got an error, and no run started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refused>,
}

/// The calls that an entry stands for. The oldest entry of an error code also counts those that are no longer kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    pub calls: u64,
    /// When the first of them came.
    #[schemars(with = "Time")]
    pub since: Timestamp,
}

/// The answer of `listCallbackUrl`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallbackUrl {
    pub value: String,
    pub method: String,
    pub base_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_path_parameters: Option<Vec<String>>,
    /// Not URL-encoded.
    pub queries: BTreeMap<String, String>,
}

/// The optional body of `listCallbackUrl`, and the body of `regenerateAccessKey`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyChoice {
    #[serde(alias = "KeyType", skip_serializing_if = "Option::is_none")]
    pub key_type: Option<KeyType>,
    #[serde(alias = "NotAfter", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub not_after: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum KeyType {
    #[default]
    Primary,
    Secondary,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TriggerSchema")]
pub struct Schema {
    pub title: String,
    /// The JSON schema, as text.
    pub content: String,
}
