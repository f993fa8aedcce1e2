//! How an action ends, before that has a place and a time.

use expr::{Failure, Text};
use wdl::Status;

use crate::operation::{Fault, Reply};
use crate::record::{Change, Payload, Secrecy};

pub struct Ending {
    pub status: Status,
    pub code: Text,
    pub error: Option<Fault>,
    pub inputs: Option<Payload>,
    pub outputs: Option<Payload>,
    pub changes: Vec<Change>,
    pub in_doubt: bool,
}

/// A failure, with how secret the values were that its message may quote.
pub struct Refusal(pub Box<Failure>, pub Secrecy);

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
            Self { error: Some(action_failed()), ..Self::new(Status::Failed, "ActionFailed") }
        } else {
            Self::quiet()
        }
    }

    /// `read` is the secrecy of what the action read, which its error may quote.
    pub fn of_reply(reply: Reply, read: Secrecy, outputs: Secrecy) -> Self {
        Self {
            status: reply.status,
            code: reply.code,
            error: reply.error.map(|error| concealed(error, read.max(outputs))),
            inputs: None,
            outputs: reply.outputs.map(|value| Payload { value, secrecy: outputs }),
            changes: Vec::new(),
            in_doubt: reply.in_doubt,
        }
    }

    pub fn of_refusal(Refusal(failure, secrecy): Refusal, action: &str) -> Self {
        let message = format!("The action '{action}' failed. {}", failure.message);
        Self::of_reply(Failure { message, ..*failure }.into(), secrecy, secrecy)
    }
}

impl Refusal {
    pub fn new(failure: impl Into<Failure>, secrecy: Secrecy) -> Self {
        Self(Box::new(failure.into()), secrecy)
    }

    /// For a message that quotes no value.
    pub fn plain(failure: Failure) -> Self {
        Self::new(failure, Secrecy::Clear)
    }
}

pub fn action_failed() -> Fault {
    Fault { code: "ActionFailed".into(), message: "An action failed. No dependent actions succeeded.".into() }
}

/// Messages are stored and shown in clear, so one that may quote a hidden value is dropped.
pub fn concealed(error: Fault, secrecy: Secrecy) -> Fault {
    match secrecy {
        Secrecy::Clear => error,
        _ => Fault { message: "The details are hidden, because the action handles secured data.".into(), ..error },
    }
}
