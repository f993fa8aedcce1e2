use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wdl::Status;

use crate::workflow::State;
use crate::{ContentLink, Correlation, Fault, Reference, Resource};

pub type Trigger = Resource<TriggerProperties>;
pub type History = Resource<HistoryProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TriggerProperties {
    pub provisioning_state: String,
    pub created_time: Timestamp,
    pub changed_time: Timestamp,
    pub state: State,
    /// Of the newest history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_execution_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_execution_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<Value>,
    /// The latest version.
    pub workflow: Reference,
}

/// One time that a trigger was checked or called.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryProperties {
    pub start_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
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
}

/// The answer of `listCallbackUrl`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyChoice {
    #[serde(alias = "KeyType", skip_serializing_if = "Option::is_none")]
    pub key_type: Option<KeyType>,
    #[serde(alias = "NotAfter", skip_serializing_if = "Option::is_none")]
    pub not_after: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeyType {
    #[default]
    Primary,
    Secondary,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    pub title: String,
    /// The JSON schema, as text.
    pub content: String,
}
