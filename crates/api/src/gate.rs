//! Gates: limits on the calls to a back end. The body of a `PUT` is a [`GateSettings`].

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::GateSettings;

use crate::Resource;
use crate::schema::Time;

pub type Gate = Resource<GateProperties>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateProperties {
    #[serde(flatten)]
    pub settings: GateSettings,
    /// It lets no call pass: it has been paused, or its limit is 0.
    pub paused: bool,
    /// While the limit is 0, the one before that, which resuming goes back to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_limit: Option<u32>,
    /// For `If-Match`. It changes with the settings, and not with a pause.
    pub etag: String,
    pub held: u64,
    pub waiting: u64,
    /// When the first of the waiters came.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub waiting_since: Option<Timestamp>,
}

/// The optional body of `POST /gates/{g}/resume`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "GateResume")]
pub struct Resume {
    /// A new limit. Only a gate that has never had one above 0 needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

/// The answer of `GET /gates/{g}/activity`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GateActivity")]
pub struct Activity {
    /// The server's time, to measure the calls' times against.
    #[schemars(with = "Time")]
    pub time: Timestamp,
    /// The first holders, in order of arrival.
    pub holders: Vec<Call>,
    /// The first waiters, in order of arrival.
    pub queue: Vec<Call>,
    pub bucket_seconds: u64,
    /// Oldest first, empty ones included. The last is still filling.
    pub buckets: Vec<Usage>,
}

/// One execution of an action, at a gate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GateCall")]
pub struct Call {
    pub workflow: String,
    pub run: String,
    /// False for a stateless run, which can't be opened.
    pub recorded: bool,
    pub action: String,
    /// Its iteration of each loop around it, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<u32>,
    #[schemars(with = "Time")]
    pub request_time: Timestamp,
    /// Of a holder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub grant_time: Option<Timestamp>,
    /// Of a waiter, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<u64>,
    /// A waiter that can't be made now, for lack of an active worker or because of another gate. Those behind it pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub set_aside: bool,
}

/// The calls that were given a slot in one stretch of time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GateUsage")]
pub struct Usage {
    #[schemars(with = "Time")]
    pub start: Timestamp,
    pub passes: u64,
    pub total_wait_millis: u64,
    pub longest_wait_millis: u64,
    pub most_held: u64,
}

impl Usage {
    pub fn add(&mut self, other: &Self) {
        self.passes += other.passes;
        self.total_wait_millis += other.total_wait_millis;
        self.longest_wait_millis = self.longest_wait_millis.max(other.longest_wait_millis);
        self.most_held = self.most_held.max(other.most_held);
    }

    pub fn mean_wait_millis(&self) -> u64 {
        self.total_wait_millis.checked_div(self.passes).unwrap_or(0)
    }
}
