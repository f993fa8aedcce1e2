//! Messages as workflows write and read them.

use std::time::Duration;

use engine::heavy;
use engine::queues::{Letter, Opened, Received, Timing, new_id};
use expr::secrecy::Payload;
use expr::time::{format_timestamp, parse_timestamp};
use expr::{Failure, Object, Value, content};
use serde::Deserialize;

use crate::parameters::{self, Content};

const USER_PROPERTIES: &str = "userProperties";
/// Fewer ticks than this were meant as a number of seconds or minutes.
const FEWEST_TICKS: Duration = Duration::from_millis(100);
/// These reach the receiver as they were sent.
const PASSED_ON: [&str; 9] = [
    "correlationId",
    "sessionId",
    "label",
    "to",
    "replyTo",
    "replyToSession",
    USER_PROPERTIES,
    "scheduledEnqueueTimeUtc",
    "timeToLive",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    #[serde(default)]
    content_data: Content,
    content_type: Option<String>,
    message_id: Option<String>,
    scheduled_enqueue_time_utc: Option<String>,
    time_to_live: Option<String>,
}

/// Reads a `message` of the `sendMessage` action.
pub fn read(message: &Value) -> Result<(Letter, Timing), Failure> {
    let invalid = |message: &str| Failure::bad_request("InvalidMessage", message);
    if message.as_object().is_none() {
        return Err(invalid("A message must be an object, with its content in 'contentData'."));
    }
    let given: Message = parameters::read(message)?;
    let due_at = given.scheduled_enqueue_time_utc.map(|text| parse_timestamp(&text)).transpose()?;
    let lifetime = |text: String| {
        let time = match wdl::duration::ticks(&text) {
            Some(time) => Some(time).filter(|time| *time >= FEWEST_TICKS),
            None => wdl::duration::in_any_form(&text).filter(|time| !time.is_zero()),
        };
        let rule =
            "A message's 'timeToLive' must be a time above 0, such as 06:00:00, or at least 1000000 ticks of 100 ns.";
        time.ok_or_else(|| invalid(rule))
    };
    let time_to_live = given.time_to_live.map(lifetime).transpose()?;

    let content_type = given.content_type;
    let encoded = content::encode_message(&given.content_data.0, content_type.as_deref())?;
    let member = |name| message.get(name).filter(|value| !value.is_null());
    let passed_on = PASSED_ON.into_iter().filter_map(|name| Some((name.to_owned(), member(name)?.into())));
    let letter = Letter {
        id: given.message_id.unwrap_or_else(new_id),
        content_type: encoded.as_ref().map(|encoded| encoded.content_type.clone()).or(content_type),
        properties: passed_on.collect(),
        secrets: Default::default(),
        body: encoded.map(|encoded| encoded.bytes).unwrap_or_default(),
    };
    Ok((letter, Timing { due_at, time_to_live }))
}

/// As a workflow receives it.
pub fn present(Received { opened, take }: &Received) -> Payload {
    let mut message = members(opened);
    message.set("deliveryCount", Value::Integer(i64::from(opened.message.deliveries) + 1));
    message.set("lockToken", take.token.as_str().into());
    message.set("lockedUntilUtc", format_timestamp(take.until).into());
    marked(opened, message.into())
}

/// As a workflow would receive it, less the lock.
pub fn show(opened: &Opened) -> Payload {
    marked(opened, members(opened).into())
}

fn marked(opened: &Opened, value: Value) -> Payload {
    Payload { secrecy: opened.secrecy(&value), value }
}

fn members(Opened { message, letter, dead_note }: &Opened) -> Object {
    let mut members = Object::default();
    members.set("contentData", content_of(letter));
    members.set("contentType", letter.content_type.as_deref().map_or(Value::Null, Value::from));
    members.set("messageId", letter.id.as_str().into());
    members.set("deliveryCount", Value::Integer(message.deliveries.into()));
    members.set("sequenceNumber", Value::Integer(message.id.0));
    members.set("enqueuedSequenceNumber", Value::Integer(message.id.0));
    members.set("enqueuedTimeUtc", format_timestamp(message.due_at).into());
    letter.properties.iter().for_each(|(name, value)| members.set(name, value.into()));

    // As in Service Bus, a dead letter's reason is among its user properties.
    let mut user_properties = members.get(USER_PROPERTIES).and_then(Value::as_object).cloned().unwrap_or_default();
    let note = [("DeadLetterReason", &dead_note.reason), ("DeadLetterErrorDescription", &dead_note.description)];
    for (name, text) in note {
        text.iter().for_each(|text| user_properties.set(name, text.as_str().into()));
    }
    members.set(USER_PROPERTIES, user_properties.into());
    members
}

/// A body that isn't what its type says arrives as binary content, so that the workflow can still dead-letter it.
fn content_of(letter: &Letter) -> Value {
    let content_type = letter.content_type.as_deref().unwrap_or("text/plain");
    content::decode(Some(content_type), &letter.body)
        .map_or_else(|_| content::envelope(content_type, &letter.body), Option::unwrap_or_default)
}

/// An array of [`present`]ed messages.
pub async fn present_all(workflow: &expr::Text, received: &[Received]) -> Payload {
    let bytes: usize = received.iter().map(|received| received.opened.letter.body.len()).sum();
    heavy::run_if(bytes > heavy::BRIEF, workflow, || Payload::array(received.iter().map(present))).await
}
