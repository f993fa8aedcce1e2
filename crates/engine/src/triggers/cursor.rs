//! Reads and moves a trigger's cursor, and records why it started no run.

use expr::Value;
use expr::secrecy::Secrets;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::{Commit, Cursor, Miss, TriggerWrite, WorkflowId};
use wdl::Status;

use crate::connector::Reply;
use crate::trigger_state::{Fingerprint, Position, TriggerState};
use crate::worker::CallSpec;
use crate::{Error, Result, Worker};

pub type State = TriggerState<Subscription>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub workflow: WorkflowId,
    pub trigger: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    #[serde(rename = "basis")]
    pub fingerprint: Fingerprint,
    #[serde(rename = "caller")]
    pub spec: CallSpec,
    /// Evaluated when subscribing, because the definition may be gone by the time that it is needed.
    pub unsubscribe: Option<Value>,
    /// Those in its two requests.
    #[serde(default)]
    pub secrets: Secrets,
}

/// Why a trigger started no run, for its history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reason {
    status: Status,
    code: String,
    message: String,
}

impl Reason {
    pub fn skipped(code: &str, message: impl Into<String>) -> Self {
        Self { status: Status::Skipped, code: code.into(), message: message.into() }
    }

    pub fn failed(code: &str, message: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::skipped(code, message) }
    }
}

/// A trigger's cursor as it was read. Writes through it have no effect once another has moved it.
pub struct Saved<'a> {
    worker: &'a Worker,
    key: &'a Key,
    revision: i64,
    pub state: State,
}

impl<'a> Saved<'a> {
    pub async fn load(worker: &'a Worker, key: &'a Key) -> Result<Self> {
        let (revision, state) = match worker.store.trigger_cursor(key.workflow, &key.trigger).await? {
            Some(cursor) => (cursor.revision, State::of(&cursor, &worker.keyring)?),
            None => (0, State::Idle),
        };
        Ok(Self { worker, key, revision, state })
    }

    pub fn position(&self) -> Option<&Position> {
        if let State::Timetable(position) = &self.state { Some(position) } else { None }
    }

    /// The cursor that takes this one's place.
    pub fn moved_to(&self, state: &State) -> Result<Cursor> {
        let state = self.worker.keyring.seal(&serde_json::to_vec(state).map_err(Error::damaged)?);
        Ok(Cursor { revision: self.revision + 1, state })
    }

    pub async fn save(&self, state: &State) -> Result<()> {
        self.write(Some(self.moved_to(state)?), Vec::new()).await
    }

    /// Records that no run started, and moves the cursor in the same commit.
    pub async fn miss(&self, reason: Reason, scheduled_at: Option<Timestamp>, cursor: Option<Cursor>) -> Result<()> {
        let Reason { status, code, message } = reason;
        let message = self.worker.workflows.settings().in_use().scrub(&message).into_owned();
        self.write(
            cursor,
            vec![Miss { id: self.worker.enqueuer.next_id(), status, code, reason: message, scheduled_at }],
        )
        .await
    }

    pub async fn remove(&self) -> Result<()> {
        Ok(self.worker.store.remove_cursor(self.key.workflow, &self.key.trigger, self.revision).await?)
    }

    async fn write(&self, cursor: Option<Cursor>, misses: Vec<Miss>) -> Result<()> {
        let write = TriggerWrite {
            workflow: self.key.workflow,
            trigger: self.key.trigger.clone(),
            cursor,
            misses,
            takes: Vec::new(),
        };
        self.worker.commit(Commit { trigger: Some(write), ..Commit::default() }).await?;
        Ok(())
    }
}

/// `what` names the call, as the subject of a sentence. `sent` has the secrets that its error may quote.
pub fn reason_of(what: &str, reply: &Reply, worker: &Worker, sent: &Secrets) -> Reason {
    let status_code = reply.outputs.as_ref().and_then(|outputs| outputs.get("statusCode")).cloned().unwrap_or_default();
    let answered = format!("{what} was answered with status {}", status_code.to_text());
    match &reply.error {
        Some(error) => Reason::failed(
            &error.code,
            format!("{what} failed. {}", worker.workflows.settings().scrub(&error.message, sent)),
        ),
        None if reply.status.is_failure() => Reason::failed(&reply.code, answered + "."),
        None if status_code.is_null() => Reason::skipped(&reply.code, format!("{what} found nothing new.")),
        None => Reason::skipped(&reply.code, answered + ", which means that there is nothing new."),
    }
}
