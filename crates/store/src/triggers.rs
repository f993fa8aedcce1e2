use async_trait::async_trait;
use jiff::Timestamp;
use wdl::Status;

use crate::{Result, RunId, WorkflowId};

#[async_trait]
pub trait Triggers {
    async fn trigger_cursor(&self, workflow: WorkflowId, trigger: &str) -> Result<Option<Cursor>>;
}

/// Where a trigger has got to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    /// Counted from 1.
    pub revision: i64,
    pub state: Vec<u8>,
}

/// A trigger's part of a commit.
#[derive(Debug, Clone)]
pub struct TriggerWrite {
    pub workflow: WorkflowId,
    pub trigger: String,
    /// The commit is stale unless this revision is the one after the stored one.
    pub cursor: Option<Cursor>,
    pub misses: Vec<Miss>,
}

/// A time that a trigger started no run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Miss {
    pub id: RunId,
    /// Skipped or Failed.
    pub status: Status,
    pub code: String,
    pub reason: String,
    pub scheduled_at: Option<Timestamp>,
}
