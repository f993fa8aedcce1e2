use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Result, WorkflowId};

#[async_trait]
pub trait Retention {
    /// In bytes, less any write-ahead log.
    async fn size(&self) -> Result<u64>;

    /// Removes up to `limit` things in one short write, and says how many. Call it until it says none.
    async fn prune(&self, expired: Expired, limit: u32) -> Result<u64>;

    /// Gives a little unused space back to the file system. False when there is no more.
    async fn shrink(&self) -> Result<bool>;

    /// Before the process exits: moves what is in a write-ahead log of its own into the database.
    async fn empty_log(&self) {}
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expired {
    /// With their journals, and the large values that no other run uses. Never an open run.
    Runs {
        workflow: WorkflowId,
        ended_before: Timestamp,
    },
    /// Refused calls too.
    TriggerMisses {
        workflow: WorkflowId,
        before: Timestamp,
    },
    /// The overview's counts.
    Totals {
        workflow: WorkflowId,
        before: Timestamp,
    },
    Operations {
        ended_before: Timestamp,
    },
    Receipts {
        before: Timestamp,
    },
    /// Only those that no stored run began on.
    Drafts {
        saved_before: Timestamp,
    },
}
