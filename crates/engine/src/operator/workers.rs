//! Draining and activating any of the workers.

use std::time::Duration;

use store::Precondition;
use tokio::time::timeout;

use super::Operator;
use crate::worker::{DRAINING_HEARTBEAT, Phase};
use crate::{Error, Result};

impl Operator {
    pub async fn worker(&self, name: &str) -> Result<store::Worker> {
        let worker = self.store.workers().await?.into_iter().find(|worker| worker.name == name);
        worker.ok_or_else(|| Error::NoWorker(name.to_owned()))
    }

    /// Tells a worker to take no more work. It goes on serving the API, and can be activated again.
    pub async fn drain_worker(&self, name: &str, time: Duration, precondition: &Precondition) -> Result<()> {
        self.order(name, Some(time), precondition).await
    }

    pub async fn activate_worker(&self, name: &str, precondition: &Precondition) -> Result<()> {
        self.order(name, None, precondition).await
    }

    async fn order(&self, name: &str, drain_within: Option<Duration>, precondition: &Precondition) -> Result<()> {
        let worker = self.worker(name).await?;
        if !self.store.order_worker(worker.id, drain_within, precondition).await? {
            let message = format!("The worker '{name}' has stopped or has lost its lease. Start it again.");
            return Err(Error::conflict("WorkerNotRunning", message));
        }
        if worker.id == self.worker.id {
            // So that whoever is answered finds it so.
            let obeyed = self.worker.phase_is(|phase| (phase >= Phase::Draining) == drain_within.is_some());
            let _ = timeout(DRAINING_HEARTBEAT, obeyed).await;
        }
        Ok(())
    }
}
