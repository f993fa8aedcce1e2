//! The `serviceBus` operations of both generations, served by Millrace's own queues.

mod message;
mod receivers;
mod trigger;

use std::sync::OnceLock;

use async_trait::async_trait;
use engine::connector::{Call, Operation, Outcome, Parameters, ProviderCall, Reply, Source};
use engine::queues::{DeadNote, Inbox, Letter, Queues, Settle, Settled, Which};
use expr::secrecy::{Payload, Secrets};
use expr::{Failure, Value};
use store::{MessageId, RunId};

pub use self::message::{read as read_message, show as show_message};
pub use self::receivers::{Receivers, Unreceived, log_unreceived};

/// The `connectionString` that means Millrace's own queues.
const BUILT_IN: &str = "builtin";
const FETCHED_BY_DEFAULT: u64 = 20;
const LARGEST_BATCH: u64 = 1000;

#[derive(Default)]
pub struct ServiceBus {
    queues: OnceLock<Queues>,
}

/// Why an attempt failed.
enum Error {
    Failed(Failure),
    /// The store may be back for the next try.
    Store(Failure),
}

#[async_trait]
impl Operation for ServiceBus {
    async fn call(&self, call: Call) -> Outcome {
        self.attempt(&call).await.unwrap_or_else(|error| match error {
            Error::Failed(failure) => Outcome::Done(failure.into()),
            Error::Store(failure) => Outcome::Retryable { reply: failure.into(), after: None },
        })
    }

    async fn listen(&self, call: Call) -> Result<Box<dyn Source>, Failure> {
        Ok(Box::new(trigger::Receiver::new(self.queues_for(&call)?.clone(), &call)?))
    }

    fn attach(&self, queues: &Queues) {
        self.queues.get_or_init(|| queues.clone());
    }

    async fn test(&self, connection: &Value) -> Result<String, Failure> {
        check_built_in(Parameters::of_connection(connection))?;
        Ok("It uses Millrace's own queues.".to_owned())
    }
}

impl ServiceBus {
    fn queues_for(&self, call: &Call) -> Result<&Queues, Failure> {
        check_built_in(ProviderCall::of(&call.inputs).connection(call)?)?;
        self.queues.get().ok_or_else(|| Failure::new("InternalError", "The queues have not been opened."))
    }

    async fn attempt(&self, call: &Call) -> Result<Outcome, Error> {
        let (queues, ProviderCall { operation, parameters, .. }) =
            (self.queues_for(call)?, ProviderCall::of(&call.inputs));
        let run = call.origin.run.as_ref().and_then(|run| run.name.parse::<RunId>().ok());
        let run = run.ok_or_else(|| unknown(operation))?;
        let how = match verb(operation).as_str() {
            "sendmessage" => {
                return send(queues, parameters, &call.secrets, std::slice::from_ref(parameters.required("message")?));
            }
            "sendmessages" => {
                let not_an_array = || Failure::bad_request("InvalidParameter", "'messages' must be an array.");
                return send(
                    queues,
                    parameters,
                    &call.secrets,
                    parameters.required("messages")?.as_array().ok_or_else(not_an_array)?,
                );
            }
            "getmessagesfrom" => {
                let limit = batch_size(parameters, "maxMessages", FETCHED_BY_DEFAULT)?;
                let received = queues.fetch(&inbox(parameters)?, limit, run, call.origin.kind).await?;
                return Ok(handed_over(message::present_all(&call.origin.workflow, &received).await));
            }
            "getdeferredmessagefrom" => {
                let number = parameters.count("sequenceNumber")?.unwrap_or_default();
                let id = MessageId(number.cast_signed());
                let received = queues.fetch_deferred(&inbox(parameters)?, id, run, call.origin.kind).await?;
                let absent = format!("No deferred message with the sequence number {number} is free to be taken.");
                let received = received.ok_or_else(|| Failure::bad_request("MessageNotFound", absent))?;
                return Ok(handed_over(message::present(&received)));
            }
            "completemessage" => Settle::Complete,
            "abandonmessage" => Settle::Abandon,
            "defermessage" => Settle::Defer,
            "renewlockmessage" => Settle::Renew,
            "deadlettermessage" => Settle::DeadLetter(DeadNote {
                reason: parameters.text("deadLetterReason").map(|text| call.secrets.scrub(&text).into()),
                description: parameters.text("deadLetterErrorDescription").map(|text| call.secrets.scrub(&text).into()),
            }),
            _ => return Err(unknown(operation).into()),
        };
        settle(queues, run, parameters, how).await
    }
}

/// The two generations, and queues and topics, spell each operation in their own ways.
fn verb(operation: &str) -> String {
    operation.to_ascii_lowercase().trim_end_matches("v2").replace("queue", "").replace("topic", "")
}

pub fn check_built_in(connection: Parameters) -> Result<(), Failure> {
    if connection.text("connectionString").is_some_and(|text| text.trim().eq_ignore_ascii_case(BUILT_IN)) {
        return Ok(());
    }
    let message = format!(
        "Millrace can't reach a real Service Bus yet. To use its own queues, set the connection's 'connectionString' \
         to '{BUILT_IN}'."
    );
    Err(Failure::new("NotSupported", message))
}

fn inbox(parameters: Parameters) -> Result<Inbox, Error> {
    let path = match parameters.text("topicName") {
        // Azure's users reach a subscription's dead letters by giving their whole path as the topic.
        Some(path) if wdl::queue::topic_of(&path).is_some() => path,
        Some(topic) => wdl::queue::subscription_name(&topic, &parameters.required_text("subscriptionName")?),
        None => parameters.required_text("queueName")?,
    };
    Ok(Inbox::at(&path)?)
}

fn batch_size(parameters: Parameters, name: &str, default: u64) -> Result<u32, Failure> {
    Ok(parameters.count(name)?.unwrap_or(default).clamp(1, LARGEST_BATCH) as u32)
}

fn send(queues: &Queues, parameters: Parameters, secrets: &Secrets, messages: &[Value]) -> Result<Outcome, Error> {
    let to = parameters.required_text("entityName")?;
    let prepare = |given| -> Result<_, Error> {
        let (letter, timing) = message::read(given)?;
        Ok(queues.prepare_send(&to, &Letter { secrets: secrets.clone(), ..letter }, timing)?)
    };
    Ok(Outcome::Staged { reply: answer(None), changes: messages.iter().map(prepare).collect::<Result<_, _>>()? })
}

async fn settle(queues: &Queues, run: RunId, parameters: Parameters<'_>, how: Settle) -> Result<Outcome, Error> {
    let which = match (parameters.text("lockToken"), parameters.text("messageId")) {
        (None, Some(id)) => Which::MessageId(id),
        _ => Which::LockToken(parameters.required_text("lockToken")?),
    };
    match queues.prepare_settlement(run, which, how).await? {
        Settled::Prepared(change) => Ok(Outcome::Staged { reply: answer(None), changes: vec![change] }),
        Settled::Already => Ok(Outcome::Done(Reply { code: "NothingToSettle".into(), ..answer(None) })),
        Settled::LockLost => {
            let message = "The run doesn't hold this message: its lock has run out, or it has been settled already.";
            Err(Failure::bad_request("MessageLockLost", message).into())
        }
    }
}

fn handed_over(messages: Payload) -> Outcome {
    let reply = answer(Some(messages.value.clone()));
    Outcome::Received { reply, secrecy: Payload::object([("body", messages)]).secrecy }
}

fn answer(body: Option<Value>) -> Reply {
    let status = ("statusCode", Value::Integer(200));
    Reply::succeeded(Value::object([status].into_iter().chain(body.map(|body| ("body", body)))))
}

fn unknown(operation: &str) -> Failure {
    Failure::new("NotSupported", format!("Millrace can't run the Service Bus operation '{operation}' here."))
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<engine::Error> for Error {
    fn from(error: engine::Error) -> Self {
        match error {
            engine::Error::Store(_) => Self::Store(Failure::new(error.code(), error.to_string())),
            _ => Self::Failed(Failure::bad_request(error.code(), error.to_string())),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (Error::Failed(failure) | Error::Store(failure)) = error;
        failure
    }
}
