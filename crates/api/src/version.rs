use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::Time;
use crate::workflow::State;
use crate::{RawJson, Resource};

pub type Version = Resource<VersionProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionProperties {
    #[schemars(with = "Time")]
    pub created_time: Timestamp,
    #[schemars(with = "Time")]
    pub changed_time: Timestamp,
    pub version: String,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<RawJson>,
    /// Each parameter as `{"value"}`. A secure one has no value.
    pub parameters: Value,
    pub author: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// The whole `workflow.json`, exactly as it was saved.
    pub source: String,
    /// How many stored runs began on this version. Not counted where a run is expanded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_count: Option<u64>,
}
