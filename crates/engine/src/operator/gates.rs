//! Changing a gate while calls wait at it.

use std::time::Duration;

use store::{Change, Precondition};
use wdl::GateSettings;

use super::Operator;
use crate::settings::{check_gate, is_named};
use crate::{Error, Result};

/// How long the change of a gate waits for a worker that doesn't answer.
const PATIENCE: Duration = Duration::from_secs(2);

impl Operator {
    pub async fn gate(&self, name: &str) -> Result<store::Gate> {
        let gate = self.store.gates().await?.into_iter().find(|gate| is_named(&gate.name, name));
        gate.ok_or_else(|| Error::NoGate(name.to_owned()))
    }

    /// Takes effect at once, on every worker, and counts the calls in flight to its hosts. True if the gate is new.
    pub async fn save_gate(&self, name: &str, settings: &GateSettings, precondition: &Precondition) -> Result<bool> {
        check_gate(name, settings)?;
        let before = self.workflows.registry();
        let is_new = self.store.save_gate(name, settings, precondition).await?;
        self.workflows.refresh().await?;
        if self.workflows.settings().gates != before.settings.gates {
            self.calls_counted(before.revision.unwrap_or_default() + 1).await?;
        }
        Ok(is_new)
    }

    /// Waits until every worker has counted its calls in flight at the gates of this revision.
    async fn calls_counted(&self, revision: i64) -> Result<()> {
        let mut changes = self.store.changes_of(&[Change::Workers]);
        let counted = async {
            while changes.next().await.is_some() && !self.store.are_calls_counted(revision).await? {}
            Ok(())
        };
        tokio::time::timeout(PATIENCE, counted).await.unwrap_or(Ok(()))
    }

    /// Pauses a gate: calls in flight end, and the rest wait. The gate keeps its settings.
    pub async fn pause_gate(&self, name: &str, precondition: &Precondition) -> Result<()> {
        self.store.pause_gate(name, precondition).await?.then_some(()).ok_or_else(|| Error::NoGate(name.to_owned()))
    }

    /// Without a `limit`, at its last one above 0.
    pub async fn resume_gate(&self, name: &str, limit: Option<u32>, precondition: &Precondition) -> Result<()> {
        if limit == Some(0) {
            return Err(Error::bad_request("InvalidGate", "To resume a gate, its 'limit' must be 1 or more."));
        }
        if !self.store.resume_gate(name, limit, precondition).await? {
            let name = self.gate(name).await?.name;
            let message = format!("The gate '{name}' has never had a limit above 0. Give the 'limit' to resume it at.");
            return Err(Error::conflict("GateHasNoLimit", message));
        }
        self.workflows.refresh().await
    }

    /// Refused if more calls than `most_waiting` wait at it.
    pub async fn delete_gate(&self, name: &str, most_waiting: u64, precondition: &Precondition) -> Result<()> {
        if !self.store.delete_gate(name, most_waiting, precondition).await? {
            let message = format!(
                "Calls are waiting at the gate '{}'. If it is deleted, those that name it fail with GateNotFound, and \
                 those that came by host go on at once, with no limit. Add ?force=true to delete it all the same.",
                self.gate(name).await?.name
            );
            return Err(Error::conflict("GateHasWaiters", message));
        }
        self.workflows.refresh().await
    }
}
