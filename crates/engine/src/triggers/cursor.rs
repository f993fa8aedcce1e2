//! What a trigger keeps between its steps. It is sealed, as an address or an unsubscribe request may hold a secret.

use expr::Value;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::{Commit, Cursor, Miss, TriggerWrite, WorkflowId};
use wdl::Status;

use super::calls::Caller;
use super::scope::Basis;
use crate::{Engine, Error, Result};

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
    engine: &'a Engine,
    key: &'a Key,
    revision: i64,
    pub state: State,
}

impl<'a> Saved<'a> {
    pub async fn load(engine: &'a Engine, key: &'a Key) -> Result<Self> {
        let (revision, state) = match engine.store().trigger_cursor(key.workflow, &key.trigger).await? {
            Some(cursor) => {
                let state = serde_json::from_slice(&engine.keyring().unseal(&cursor.state)?);
                (cursor.revision, state.map_err(Error::damaged)?)
            }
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
