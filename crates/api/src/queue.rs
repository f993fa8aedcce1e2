//! Millrace's own queues. A topic's subscription is a queue named `{topic}/subscriptions/{subscription}`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Resource;
use crate::path::{escape, with_query};
use crate::schema::Time;

pub const QUEUES: &str = "/queues";

pub type Queue = Resource<QueueProperties>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueProperties {
    pub active: u64,
    pub locked: u64,
    pub scheduled: u64,
    pub deferred: u64,
    pub dead_lettered: u64,
    /// Since when the oldest active message has been waiting.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub waiting_since: Option<Timestamp>,
    /// An ISO 8601 duration.
    pub lock_duration: String,
    pub max_delivery_count: u32,
    /// Changes with the settings, and when the queue is made anew.
    pub etag: String,
    /// Of the newest message that it holds, or 0. Deleting with `?upTo=` this destroys no message that came later.
    pub last_sequence_number: i64,
    /// For the `If-Match` of requeuing all the dead letters.
    pub dead_letters_etag: String,
    /// Present while it holds messages that nothing will receive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Unreceived>,
}

/// Messages that nothing will receive, as when their queue's name was misspelt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unreceived {
    pub queue: String,
    /// Of active, scheduled and deferred messages.
    pub count: u64,
    /// Why, in words.
    pub message: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum MessageState {
    #[default]
    Active,
    Locked,
    Scheduled,
    Deferred,
    DeadLettered,
}

/// A message, seen without taking it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub sequence_number: i64,
    /// Changes whenever it is delivered, settled or requeued.
    pub etag: String,
    /// When it became, or will become, active.
    #[schemars(with = "Time")]
    pub enqueued_time: Timestamp,
    pub delivery_count: u32,
    /// Of the body, in bytes.
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub locked_until: Option<Timestamp>,
    /// The stateful run that has the lock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dead_letter_reason: Option<String>,
    /// Absent when it was sent with secured inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    pub workflow: String,
    pub run: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "MessageContent")]
pub struct Content {
    pub message_id: String,
    /// The start of the body, as text.
    pub preview: String,
}

/// The answer to sending a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub message_id: String,
}

/// The body of `POST /queues/{q}/requeue`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Requeue {
    /// A dead or deferred message. Absent for all the dead letters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence_number: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Requeued {
    pub requeued: u64,
}

pub fn path(name: &str) -> String {
    format!("{QUEUES}/{}", escape(name))
}

/// Deletes the queue with its messages, unless it has one after this sequence number.
pub fn delete_path(name: &str, up_to: i64) -> String {
    with_query(path(name), [("upTo", up_to.to_string())])
}

pub fn messages_path(name: &str) -> String {
    path(name) + "/messages"
}

/// `state` is a [`MessageState`] as JSON spells it.
pub fn browse_path(name: &str, state: &str) -> String {
    with_query(messages_path(name), [("state", state)])
}

/// Gives the whole message as a workflow would see it.
pub fn message_path(name: &str, sequence_number: i64) -> String {
    format!("{}/{sequence_number}", messages_path(name))
}

pub fn requeue_path(name: &str) -> String {
    path(name) + "/requeue"
}
