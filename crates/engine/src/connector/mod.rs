//! The one interface between the engine and the connectors.

mod departure;
mod endpoint;
pub mod kept;
mod notes;
mod provider;
mod source;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use expr::secrecy::{Secrecy, Secrets};
use expr::{Failure, Text, Value};
use serde::{Deserialize, Serialize};
use wdl::plan::{Kind, Settings};
use wdl::{HostSettings, Status};

pub use self::departure::Departure;
pub use self::endpoint::Endpoint;
pub use self::notes::Notes;
pub use self::provider::{Parameters, ProviderCall};
pub use self::source::{Delivery, LocalLock, Receipt, Source};
use crate::queues::Queues;
pub use crate::record::Fault;
use crate::trigger_state::PollStates;
use crate::{Artifacts, Connections, Room};

/// The start of the message of a script that threw. The rest is the script's own text, and as secret as its result.
pub const SCRIPT_THREW: &str = "The script failed: ";

const GATEWAY_TIMEOUT: u16 = 504;

/// Work that leaves the process or is too heavy for the sequencer. The engine has recorded the call's inputs, and
/// owns retries, waits and `limit.timeout`. Dropping the future abandons the call.
#[async_trait]
pub trait Operation: Send + Sync {
    async fn call(&self, call: Call) -> Outcome;

    /// Starts to take messages for a trigger that waits for them. Dropping the source stops that.
    async fn listen(&self, call: Call) -> Result<Box<dyn Source>, Failure> {
        Err(Failure::new("NotSupported", format!("A {} trigger can't wait for messages.", call.settings.type_name)))
    }

    /// Called once, before any call, for a connector that serves Millrace's own queues.
    fn attach(&self, _queues: &Queues) {}

    /// Called once, before any call, for a connector whose actions must know what its triggers have seen since.
    fn attach_poll_states(&self, _states: &PollStates) {}

    /// Asked as a run with [`kept::CONFIRM`] is about to succeed or to have an effect. A noted reply with an error fails
    /// the run or the action.
    async fn confirm(&self, _call: Call) -> Outcome {
        Outcome::Done(Reply::succeeded(Value::Null))
    }

    /// Tries an entry of `connections.json` without changing anything behind it, and says what it found.
    async fn test(&self, _connection: &Value) -> Result<String, Failure> {
        Err(Failure::new("NotSupported", "Millrace can't test this kind of connection."))
    }

    /// False if a test can only show that something is at the address, and not that a call would work.
    fn is_test_conclusive(&self) -> bool {
        true
    }

    /// Refuses an entry of `connections.json` whose address can never work. It contacts nothing.
    fn check_address(&self, _connection: &Value) -> Result<(), Failure> {
        Ok(())
    }
}

/// The operations, by the catalogue's spelling of the trigger or action type that each serves. A service provider is
/// under its id in lower case, such as `filesystem`.
pub type Operations = HashMap<&'static str, Arc<dyn Operation>>;

#[derive(Debug, Clone)]
pub struct Call {
    pub purpose: Purpose,
    /// Evaluated, credentials included. For a webhook, just its `subscribe` or `unsubscribe`.
    pub inputs: Value,
    /// The secret texts in the inputs, for a message to take along to its receiver.
    pub secrets: Secrets,
    /// What the last [`Outcome::Pending`] or [`Outcome::Polled`] asked to have back.
    pub state: Option<Value>,
    /// For a script: its `workflowContext`.
    pub context: Option<Value>,
    pub settings: Arc<Settings>,
    pub origin: Origin,
    /// The live settings of `host.json`.
    pub host: Arc<HostSettings>,
    /// The live app settings.
    pub app_settings: Arc<HashMap<String, String>>,
    /// The live connections.
    pub connections: Arc<Connections>,
    /// The maps and schemas of the run's version.
    pub artifacts: Arc<Artifacts>,
    /// An array of what the run's trigger kept: see [`Outcome::Polled`].
    pub kept: Option<Value>,
    /// See [`Outcome::Noted`].
    pub notes: Notes,
    /// For an action's call, which its run may give up while it waits for room.
    pub departure: Option<Departure>,
    /// Grown before anything large is read into memory. It is kept until the reply is on disk.
    pub room: Room,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Action,
    /// A polling trigger asks for news.
    Poll,
    /// A trigger waits for messages.
    Listen,
    Subscribe,
    Unsubscribe,
}

/// Who is calling, for tracking headers.
#[derive(Debug, Clone)]
pub struct Origin {
    pub workflow: Text,
    /// 32 hex digits, the same for every version.
    pub workflow_id: Text,
    pub version: u32,
    pub kind: Kind,
    /// The action's or trigger's name.
    pub operation: Text,
    /// Absent for a trigger.
    pub run: Option<RunOrigin>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOrigin {
    pub name: String,
    pub client_tracking_id: String,
    /// The same across retries and recovery.
    pub idempotency_key: String,
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Done(Reply),
    /// Done, once these changes are on disk, which they reach in the commit of the action's own record.
    Staged {
        reply: Reply,
        changes: Vec<crate::StagedWrite>,
    },
    /// Done, with notes by key for the later calls of the run and its resubmits. They share the action's commit.
    Noted {
        reply: Reply,
        notes: Vec<(Text, Value)>,
    },
    /// Done, with outputs in which their sender has marked what is secret.
    Received {
        reply: Reply,
        secrecy: Secrecy,
    },
    /// A failure that the retry policy may try again, after the wait that the other side asked for, if any.
    Retryable {
        reply: Reply,
        after: Option<Duration>,
    },
    /// Still going on elsewhere: call again with this state. The wait is durable.
    Pending {
        state: Value,
        after: Duration,
    },
    /// The answer to [`Purpose::Poll`]. `fired` is the operation's own verdict, which a trigger condition may replace.
    Polled {
        reply: Reply,
        fired: bool,
        /// Nothing, or a value for each item of the reply's `body`. It is stored with the run that gets the item, and
        /// comes back in the calls of that run and its resubmits. Expressions don't see it.
        kept: Vec<Value>,
        state: Option<Value>,
        after: Option<Duration>,
    },
}

/// How a call ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub status: Status,
    /// Such as `OK` or `NotFound`.
    pub code: Text,
    pub outputs: Option<Value>,
    pub error: Option<Fault>,
    /// It failed, yet may have taken effect: the request went out, and no usable answer came back.
    pub in_doubt: bool,
}

impl Reply {
    pub fn succeeded(outputs: Value) -> Self {
        Self { status: Status::Succeeded, code: "OK".into(), outputs: Some(outputs), error: None, in_doubt: false }
    }

    /// An answer from a server or a child workflow, as `{statusCode, headers, body}`. 400 and above is a failure.
    pub fn http(status_code: u16, headers: Value, body: Option<Value>) -> Self {
        let head = [("statusCode", Value::Integer(status_code.into())), ("headers", headers)];
        Self {
            status: if status_code < 400 { Status::Succeeded } else { Status::Failed },
            code: expr::content::status_name(status_code).into(),
            outputs: Some(Value::object(head.into_iter().chain(body.map(|body| ("body", body))))),
            error: None,
            in_doubt: status_code == GATEWAY_TIMEOUT,
        }
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        let error = Fault { code: failure.error_code.into(), message: failure.message.into() };
        Self {
            status: Status::Failed,
            code: failure.code.into(),
            outputs: failure.outputs,
            error: Some(error),
            in_doubt: false,
        }
    }
}

/// Whether Azure's retry policies try again after this HTTP status.
pub fn is_retryable(status_code: u16) -> bool {
    matches!(status_code, 408 | 429 | 500..)
}
