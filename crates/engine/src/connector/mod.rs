//! The one interface between the engine and the connectors.

mod address;
mod departure;
mod notes;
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

pub use self::address::{address_from, address_in};
pub(crate) use self::address::{address_of, connection_address};
pub use self::departure::Departure;
pub use self::notes::Notes;
pub use self::source::{Delivery, LocalLock, Receipt, Source};
use crate::budget::Room;
pub use crate::kept::Kept;
pub use crate::record::Fault;
use crate::settings::{Artifacts, Connections, reference_in};

/// The start of the message of a script that threw. The rest is the script's own text, and as secret as its result.
pub const SCRIPT_THREW: &str = "The script failed: ";

const GATEWAY_TIMEOUT: u16 = 504;

/// A connector as the engine sees it: work that leaves the process or is too heavy for the sequencer. The engine has
/// recorded the call's inputs, and owns retries, waits and `limit.timeout`.
/// Dropping the future abandons the call.
#[async_trait]
pub trait Handler: Send + Sync {
    async fn call(&self, call: Call) -> Outcome;

    /// Starts to take messages for a trigger that waits for them. Dropping the source stops that.
    async fn listen(&self, call: Call) -> Result<Box<dyn Source>, Failure> {
        Err(Failure::new("NotSupported", format!("A {} trigger can't wait for messages.", call.settings.type_name)))
    }

    /// Asked as a run with [`Kept::confirm`] is about to succeed or to have an effect. A noted reply with an error fails
    /// the run or the action.
    async fn confirm(&self, _call: Call) -> Outcome {
        Outcome::Done(Reply::succeeded(Value::Null))
    }

    /// Tries an evaluated entry of `connections.json` without changing anything behind it.
    async fn test(&self, _connection: &Value) -> Result<Tested, Failure> {
        Err(Failure::new("NotSupported", "Millrace can't test this kind of connection."))
    }

    /// Refuses an evaluated entry of `connections.json` that can never work. It contacts nothing.
    fn check(&self, _connection: &Value) -> Result<(), Failure> {
        Ok(())
    }
}

/// What a connection's test found, in a sentence or two.
#[derive(Debug, Clone)]
pub enum Tested {
    /// Calls would work.
    Works(String),
    /// Something is at the address, but no call was tried.
    Reached(String),
}

/// One try of a trigger's or an action's call.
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
    /// What the run's trigger kept, for [`Kept::all`] to read.
    pub kept: Option<Value>,
    /// See [`Outcome::Noted`].
    pub notes: Notes,
    /// For an action's call, which its run may give up while it waits for room.
    pub departure: Option<Departure>,
    /// Grown before anything large is read into memory. It is kept until the reply is on disk.
    pub room: Room,
}

impl Call {
    /// The name or the resource id by which the inputs refer to their connection. Empty if they have none.
    pub fn connection_name(&self) -> &str {
        let section = self.settings.provider().and_then(|provider| provider.section);
        section.map_or("", |section| reference_in(section, &self.inputs))
    }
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
        /// Nothing, or one for each item of the reply's `body`.
        kept: Vec<Kept>,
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

    /// The success of a service provider's action, as `{statusCode: 200, body}`.
    pub fn ok(body: Option<Value>) -> Self {
        let outputs = [("statusCode", Value::Integer(200))].into_iter().chain(body.map(|body| ("body", body)));
        Self::succeeded(Value::object(outputs))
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
