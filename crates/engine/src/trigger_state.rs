//! What a trigger keeps between its steps. It is sealed, as an address or an unsubscribe request may hold a secret.

use std::sync::Arc;

use expr::Value;
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use store::{Cursor, Store};

use crate::{Error, Keyring, Result};

/// The content of a trigger's cursor. `S` is a webhook's subscription.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TriggerState<S> {
    Idle,
    Timetable(Position),
    Subscribed(S),
}

/// How far a trigger has come in its recurrence.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    #[serde(rename = "basis")]
    pub fingerprint: Fingerprint,
    /// As it was evaluated at `saved_at`.
    pub recurrence: Value,
    pub saved_at: Timestamp,
    /// The last occurrence that was dealt with, and the next.
    pub last: Option<Timestamp>,
    pub next: Option<Timestamp>,
    /// What a polling connector asked to have back, and the inputs that it belongs to.
    pub poll: Option<(Fingerprint, Value)>,
}

/// A digest of a template and of the settings that it read. Unlike its value, this is the same each time for a
/// template that uses `utcNow()` or `guid()`, so a restart doesn't look like an edit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub(crate) u128);

impl<S: DeserializeOwned> TriggerState<S> {
    pub fn of(cursor: &Cursor, keyring: &Keyring) -> Result<Self> {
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
        let state = TriggerState::<IgnoredAny>::of(&cursor, &self.keyring)?;
        let TriggerState::Timetable(position) = state else { return Ok(None) };
        Ok(position.poll.map(|(_, state)| state))
    }
}
