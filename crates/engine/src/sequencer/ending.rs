//! How an action ends, before that has a place and a time.

use expr::secrecy::{Failed, Secrets};
use expr::{Failure, Text};
use jiff::Timestamp;
use wdl::Status;

use crate::connector::Reply;
use crate::record::{Change, Fault, Payload, Secrecy};
use crate::settings::CONCEALED;
use crate::state::ACTION_FAILED;

pub struct Ending {
    pub status: Status,
    pub code: Text,
    pub error: Option<Fault>,
    pub inputs: Option<Payload>,
    pub outputs: Option<Payload>,
    pub changes: Vec<Change>,
    pub in_doubt: bool,
    /// Of a long step.
    pub started_at: Option<Timestamp>,
}

/// A failure, with the secrets that its message may quote.
pub struct Refusal(pub Box<Failure>, pub Secrets);

impl Ending {
    pub fn new(status: Status, code: impl Into<Text>) -> Self {
        Self {
            status,
            code: code.into(),
            error: None,
            inputs: None,
            outputs: None,
            changes: Vec::new(),
            in_doubt: false,
            started_at: None,
        }
    }

    /// The success of an action that has nothing to say.
    pub fn quiet() -> Self {
        // One for each thread, so that a step neither allocates it nor contends for its count.
        thread_local!(static CODE: Text = "NotSpecified".into());
        Self::new(Status::Succeeded, CODE.with(Text::clone))
    }

    pub fn skipped(why: &str, message: impl Into<Text>) -> Self {
        Self {
            error: Some(Fault { code: why.into(), message: message.into() }),
            ..Self::new(Status::Skipped, "ActionSkipped")
        }
    }

    pub fn timed_out() -> Self {
        let error =
            Fault { code: "ActionTimedOut".into(), message: "It didn't end within its 'limit.timeout'.".into() };
        Self { error: Some(error), ..Self::new(Status::TimedOut, "ActionTimedOut") }
    }

    pub fn of_container(status: Status) -> Self {
        if status.is_failure() {
            Self { error: Some(action_failed()), ..Self::new(Status::Failed, ACTION_FAILED) }
        } else {
            Self::quiet()
        }
    }

    /// `read` has the secrets that the action's error may quote.
    pub fn of_reply(reply: Reply, read: &Secrets, outputs: Secrecy) -> Self {
        Self {
            error: reply.error.map(|error| concealed(error, read, outputs == Secrecy::Hidden)),
            outputs: reply.outputs.map(|value| Payload { value, secrecy: outputs }),
            in_doubt: reply.in_doubt,
            ..Self::new(reply.status, reply.code)
        }
    }

    pub fn of_refusal(Refusal(failure, secrets): Refusal, action: &str, outputs: Secrecy) -> Self {
        let message = format!("The action '{action}' failed. {}", failure.message);
        Self::of_reply(Failure { message, ..*failure }.into(), &secrets, outputs)
    }
}

impl Refusal {
    /// For a message that may quote `read`.
    pub fn new(failure: impl Into<Failure>, read: &Payload) -> Self {
        Self(Box::new(failure.into()), Secrets::of([read]))
    }

    /// For a message that quotes no value.
    pub fn plain(failure: Failure) -> Self {
        Self(Box::new(failure), Secrets::default())
    }
}

impl From<Failed> for Refusal {
    fn from(Failed { error, secrets }: Failed) -> Self {
        Self(Box::new(error.into()), *secrets)
    }
}

pub fn action_failed() -> Fault {
    Fault { code: ACTION_FAILED.into(), message: "An action failed. No dependent actions succeeded.".into() }
}

/// Errors are stored and shown in clear. So a setting goes by its name, and a message that may quote a hidden value is
/// dropped.
pub fn concealed(Fault { code, message }: Fault, read: &Secrets, is_secured: bool) -> Fault {
    let message = if is_secured || read.conceal_messages() { CONCEALED.into() } else { read.scrub(&message).into() };
    Fault { code, message }
}
