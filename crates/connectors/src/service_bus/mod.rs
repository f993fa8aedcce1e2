//! The `serviceBus` operations of both generations, served by Millrace's own queues.

mod message;
mod receivers;
mod trigger;

use std::sync::Arc;

use engine::Services;
use engine::connector::{Call, Outcome, Reply, Source, Tested};
use engine::queues::{DeadNote, Inbox, Letter, Queues, Settle, Settled, Which};
use expr::Failure;
use expr::secrecy::{Payload, Secrets};
use serde::Deserialize;
use store::{MessageId, RunId};

pub use self::message::{read as read_message, show as show_message};
pub use self::receivers::{Receivers, Unreceived, log_unreceived};
use self::trigger::{Receiver, Trigger};
use crate::broker::{LOCK_LOST, nothing_to_settle};
use crate::connector::{Connector, Result, TimeLimit};
use crate::error::Error;
use crate::parameters::{Content, Invalid};
use crate::reach::Dialer;

/// The `connectionString` that means Millrace's own queues.
const BUILT_IN: &str = "builtin";
const FETCHED_BY_DEFAULT: u64 = 20;
const LARGEST_BATCH: u64 = 1000;

pub struct ServiceBus(pub Services);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    connection_string: Option<String>,
}

/// The two generations, and queues and topics, spell each operation in their own ways.
#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Action {
    SendMessage {
        entity_name: String,
        message: Content,
    },
    SendMessages {
        entity_name: String,
        messages: Vec<Content>,
    },
    #[serde(alias = "getMessagesFromTopic", alias = "getMessagesFromQueueV2", alias = "getMessagesFromTopicV2")]
    GetMessagesFromQueue(Receiving),
    #[serde(alias = "getDeferredMessageFromTopic")]
    #[serde(alias = "getDeferredMessageFromQueueV2", alias = "getDeferredMessageFromTopicV2")]
    GetDeferredMessageFromQueue(Receiving),
    #[serde(alias = "completeQueueMessageV2", alias = "completeTopicMessageV2")]
    CompleteMessage(Settling),
    #[serde(alias = "abandonQueueMessageV2", alias = "abandonTopicMessageV2")]
    AbandonMessage(Settling),
    #[serde(alias = "deferQueueMessageV2", alias = "deferTopicMessageV2")]
    DeferMessage(Settling),
    #[serde(alias = "renewLockQueueMessageV2", alias = "renewLockTopicMessageV2")]
    RenewLockMessage(Settling),
    #[serde(alias = "deadLetterQueueMessageV2", alias = "deadLetterTopicMessageV2")]
    DeadLetterMessage(Settling),
}

/// The parameters of the triggers and actions that take messages.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receiving {
    queue_name: Option<String>,
    topic_name: Option<String>,
    subscription_name: Option<String>,
    max_messages: Option<u64>,
    max_message_batch_size: Option<u64>,
    sequence_number: Option<u64>,
    #[serde(default)]
    is_sessions_enabled: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settling {
    lock_token: Option<String>,
    message_id: Option<String>,
    dead_letter_reason: Option<String>,
    dead_letter_error_description: Option<String>,
}

impl Connector for ServiceBus {
    type Config = Config;
    type Client = ();
    type Action = Action;
    type Trigger = Trigger;

    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, config: Config, _: Dialer) -> Result<()> {
        if config.connection_string.is_some_and(|text| text.trim().eq_ignore_ascii_case(BUILT_IN)) {
            return Ok(());
        }
        let remedy = format!("To use its own queues, set the connection's 'connectionString' to '{BUILT_IN}'");
        Err(Error::unsupported(&format!("reach a real Service Bus yet. {remedy}")))
    }

    async fn test(&self, _: Arc<()>) -> Result<Tested> {
        Ok(Tested::Works("It uses Millrace's own queues.".to_owned()))
    }

    async fn listen(&self, _: Arc<()>, trigger: Trigger, call: Call) -> Result<Box<dyn Source>> {
        Ok(Box::new(Receiver::new(self.0.queues()?.clone(), trigger, &call)?))
    }

    async fn act(&self, _: Arc<()>, action: Action, call: Call) -> Result<Outcome> {
        let (queues, kind) = (self.0.queues()?, call.origin.kind);
        let run = call.origin.run.as_ref().and_then(|run| run.name.parse::<RunId>().ok());
        let run = run.ok_or_else(|| Error::unsupported("use a queue outside a run"))?;
        match action {
            Action::SendMessage { entity_name, message } => send(queues, &entity_name, &call.secrets, &[message]),
            Action::SendMessages { entity_name, messages } => send(queues, &entity_name, &call.secrets, &messages),
            Action::GetMessagesFromQueue(from) => {
                let limit = batch_size(from.max_messages, FETCHED_BY_DEFAULT);
                let received = queues.fetch(&from.inbox()?, limit, run, kind).await?;
                Ok(handed_over(message::present_all(&call.origin.workflow, &received).await))
            }
            Action::GetDeferredMessageFromQueue(from) => {
                let number = from.sequence_number.unwrap_or_default();
                let received =
                    queues.fetch_deferred(&from.inbox()?, MessageId(number.cast_signed()), run, kind).await?;
                let absent = format!("No deferred message with the sequence number {number} is free to be taken.");
                let received = received.ok_or_else(|| Failure::bad_request("MessageNotFound", absent))?;
                Ok(handed_over(message::present(&received)))
            }
            Action::CompleteMessage(lock) => settle(queues, run, lock, Settle::Complete).await,
            Action::AbandonMessage(lock) => settle(queues, run, lock, Settle::Abandon).await,
            Action::DeferMessage(lock) => settle(queues, run, lock, Settle::Defer).await,
            Action::RenewLockMessage(lock) => settle(queues, run, lock, Settle::Renew).await,
            Action::DeadLetterMessage(lock) => {
                let [reason, description] = [&lock.dead_letter_reason, &lock.dead_letter_error_description]
                    .map(|text| text.as_ref().map(|text| call.secrets.scrub(text).into()));
                settle(queues, run, lock, Settle::DeadLetter(DeadNote { reason, description })).await
            }
        }
    }
}

impl Receiving {
    fn inbox(&self) -> Result<Inbox> {
        let required = |value: &Option<String>, name| value.clone().ok_or_else(|| Invalid::missing(name));
        let path = match &self.topic_name {
            // Azure's users reach a subscription's dead letters by giving their whole path as the topic.
            Some(path) if wdl::queue::topic_of(path).is_some() => path.clone(),
            Some(topic) => {
                wdl::queue::subscription_name(topic, &required(&self.subscription_name, "subscriptionName")?)
            }
            None => required(&self.queue_name, "queueName")?,
        };
        Ok(Inbox::at(&path)?)
    }
}

fn batch_size(given: Option<u64>, default: u64) -> u32 {
    given.unwrap_or(default).clamp(1, LARGEST_BATCH) as u32
}

fn send(queues: &Queues, to: &str, secrets: &Secrets, messages: &[Content]) -> Result<Outcome> {
    let prepare = |given: &Content| -> Result<_> {
        let (letter, timing) = message::read(&given.0)?;
        Ok(queues.prepare_send(to, &Letter { secrets: secrets.clone(), ..letter }, timing)?)
    };
    Ok(Outcome::Staged { reply: Reply::ok(None), changes: messages.iter().map(prepare).collect::<Result<_>>()? })
}

async fn settle(queues: &Queues, run: RunId, lock: Settling, how: Settle) -> Result<Outcome> {
    let which = lock.lock_token.map(Which::LockToken).or(lock.message_id.map(Which::MessageId));
    match queues.prepare_settlement(run, which.ok_or_else(|| Invalid::missing("lockToken"))?, how).await? {
        Settled::Prepared(change) => Ok(Outcome::Staged { reply: Reply::ok(None), changes: vec![change] }),
        Settled::Already => Ok(nothing_to_settle(Reply::ok(None))),
        Settled::LockLost => {
            let message = "The run doesn't hold this message: its lock has run out, or it has been settled already.";
            Err(Failure::bad_request(LOCK_LOST, message).into())
        }
    }
}

fn handed_over(messages: Payload) -> Outcome {
    let reply = Reply::ok(Some(messages.value.clone()));
    Outcome::Received { reply, secrecy: Payload::object([("body", messages)]).secrecy }
}
