//! What a trigger keeps between its steps. It is sealed, as an address or an unsubscribe request may hold a secret.

use std::sync::Arc;

use expr::Value;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::{Commit, Cursor, Miss, Store, TriggerWrite, WorkflowId};
use wdl::Status;

use super::calls::Caller;
use super::scope::Basis;
use crate::{Engine, Error, Keyring, Result};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub workflow: WorkflowId,
    pub trigger: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Idle,
    Timetable(Position),
    Subscribed(Subscription),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub basis: Basis,
    /// As it was evaluated at `saved_at`.
    pub recurrence: Value,
    pub saved_at: Timestamp,
    /// The last occurrence that was dealt with, and the next.
    pub last: Option<Timestamp>,
    pub next: Option<Timestamp>,
    /// What a polling connector asked to have back, and the inputs that it belongs to.
    pub poll: Option<(Basis, Value)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    pub basis: Basis,
    pub caller: Caller,
    /// Evaluated when subscribing, because the definition may be gone by the time that it is needed.
    pub unsubscribe: Option<Value>,
    /// Those in its two requests.
    #[serde(default)]
    pub secrets: expr::secrecy::Secrets,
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

impl State {
    fn of(cursor: &Cursor, keyring: &Keyring) -> Result<Self> {
        serde_json::from_slice(&keyring.unseal(&cursor.state)?).map_err(Error::damaged)
    }
}

/// Lets a connector read what its polls last asked to have back.
#[derive(Clone)]
pub struct PollStates {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) keyring: Arc<Keyring>,
}

impl PollStates {
    /// `workflow_id` is that of a call's origin.
    pub async fn get(&self, workflow_id: &str, trigger: &str) -> Result<Option<Value>> {
        let workflows = self.store.workflows().await?;
        let Some(workflow) = workflows.iter().find(|row| row.identity.public_id == workflow_id) else {
            return Ok(None);
        };
        let Some(cursor) = self.store.trigger_cursor(workflow.id, trigger).await? else { return Ok(None) };
        let State::Timetable(position) = State::of(&cursor, &self.keyring)? else { return Ok(None) };
        Ok(position.poll.map(|(_, state)| state))
    }
}

/// A trigger's cursor as it was read. Writes through it have no effect once another has moved it.
pub struct Saved<'a> {
    engine: &'a Engine,
    key: &'a Key,
    revision: i64,
    pub state: State,
}

impl<'a> Saved<'a> {
    pub async fn load(engine: &'a Engine, key: &'a Key) -> Result<Self> {
        let (revision, state) = match engine.store().trigger_cursor(key.workflow, &key.trigger).await? {
            Some(cursor) => (cursor.revision, State::of(&cursor, engine.keyring())?),
            None => (0, State::Idle),
        };
        Ok(Self { engine, key, revision, state })
    }

    pub fn position(&self) -> Option<&Position> {
        if let State::Timetable(position) = &self.state { Some(position) } else { None }
    }

    /// The cursor that takes this one's place.
    pub fn moved_to(&self, state: &State) -> Result<Cursor> {
        let state = self.engine.keyring().seal(&serde_json::to_vec(state).map_err(Error::damaged)?);
        Ok(Cursor { revision: self.revision + 1, state })
    }

    pub async fn save(&self, state: &State) -> Result<()> {
        self.write(Some(self.moved_to(state)?), Vec::new()).await
    }

    /// Records that no run started, and moves the cursor in the same commit.
    pub async fn miss(&self, reason: Reason, scheduled_at: Option<Timestamp>, cursor: Option<Cursor>) -> Result<()> {
        let Reason { status, code, message } = reason;
        let message = self.engine.settings().in_use().scrub(&message).into_owned();
        self.write(cursor, vec![Miss { id: self.engine.next_id(), status, code, reason: message, scheduled_at }]).await
    }

    pub async fn remove(&self) -> Result<()> {
        Ok(self.engine.store().remove_cursor(self.key.workflow, &self.key.trigger, self.revision).await?)
    }

    async fn write(&self, cursor: Option<Cursor>, misses: Vec<Miss>) -> Result<()> {
        let write = TriggerWrite {
            workflow: self.key.workflow,
            trigger: self.key.trigger.clone(),
            cursor,
            misses,
            takes: Vec::new(),
        };
        self.engine.commit(Commit { trigger: Some(write), ..Commit::default() }).await?;
        Ok(())
    }
}
