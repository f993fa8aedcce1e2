use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Fence, Result, RunId, VersionId, WorkerId};

/// Leases are measured on the database's clock.
#[async_trait]
pub trait Workers {
    async fn register_worker(&self, name: &str, lease: Duration) -> Result<WorkerId>;

    /// Renews a lease and releases the runs of every worker whose lease has lapsed. False if this one's had.
    async fn heartbeat(&self, worker: WorkerId, lease: Duration) -> Result<bool>;

    /// Releases whatever the worker still holds, for the next to claim at once.
    async fn retire_worker(&self, worker: WorkerId) -> Result<()>;

    /// When the next released run is due.
    async fn next_wake(&self) -> Result<Option<Timestamp>>;

    /// Takes up to `limit` of the runs that are due, longest overdue first.
    async fn claim(&self, worker: WorkerId, limit: usize) -> Result<Vec<Claim>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub run: RunId,
    pub version: VersionId,
    pub fence: Fence,
}
