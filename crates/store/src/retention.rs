use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Result, RunId, WorkflowId};

#[async_trait]
pub trait Retention {
    /// In bytes, less any write-ahead log.
    async fn size(&self) -> Result<u64>;

    /// Removes up to `limit` things in one short write, and says how many. Call it until it says none.
    async fn prune(&self, expired: Expired, limit: u32) -> Result<u64>;

    /// Looks at one page of expired runs, in one short write. It removes them with their journals, and the large values
    /// that no other run uses. It keeps those that need attention, and the child runs that a resume of one would need.
    /// None when the page is empty.
    async fn prune_runs(&self, page: ExpiredRuns) -> Result<Option<Pruned>>;

    /// Gives a little unused space back to the file system. False when there is no more.
    async fn shrink(&self) -> Result<bool>;

    /// Before the process exits: moves what is in a write-ahead log of its own into the database.
    async fn empty_log(&self) {}
}

/// Oldest first.
#[derive(Debug, Clone, Copy)]
pub struct ExpiredRuns {
    pub workflow: WorkflowId,
    pub ended_before: Timestamp,
    pub after: Option<RunId>,
    pub limit: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pruned {
    pub removed: u64,
    pub kept: u64,
    /// The next page starts after this run.
    pub last: RunId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expired {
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
