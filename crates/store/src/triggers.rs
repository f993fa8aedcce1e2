use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use async_trait::async_trait;
use jiff::Timestamp;
use wdl::Status;

use crate::{Result, Run, RunId, Take, WorkflowId};

#[async_trait]
pub trait Triggers {
    async fn trigger_cursor(&self, workflow: WorkflowId, trigger: &str) -> Result<Option<Cursor>>;

    /// Includes triggers that have since been removed, and may have something left to undo.
    async fn triggers_with_cursors(&self) -> Result<Vec<(WorkflowId, String)>>;

    /// Does nothing if the cursor has moved.
    async fn remove_cursor(&self, workflow: WorkflowId, trigger: &str, revision: i64) -> Result<()>;

    /// Running and queued alike.
    async fn open_run_count(&self, workflow: WorkflowId) -> Result<u32>;

    /// Those that are due, and that no worker has claimed yet.
    async fn due_run_count(&self, workflow: WorkflowId) -> Result<u32>;

    /// Each trigger keeps [`Refusals::KEPT`] of each error code, whichever workers they come from.
    async fn add_refusals(&self, refusals: HashMap<RefusalKey, Refusals>) -> Result<()>;

    /// Newest first.
    async fn trigger_history(&self, query: &HistoryQuery<'_>) -> Result<Vec<HistoryEntry>>;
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
    /// The messages that it fires with.
    pub takes: Vec<Take>,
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

/// A call to a trigger that was answered with an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub id: RunId,
    /// Skipped or Failed.
    pub status: Status,
    pub code: String,
    pub reason: String,
    /// Above 1 when it also stands for earlier calls, the first of which came at `first_at`.
    pub calls: u64,
    pub first_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RefusalKey {
    pub workflow: WorkflowId,
    pub trigger: String,
    pub code: String,
}

/// The newest refusals of one key, oldest first. The oldest also counts those that have had to go.
#[derive(Debug, Clone, Default)]
pub struct Refusals(pub(crate) VecDeque<Refusal>);

impl Refusals {
    pub const KEPT: usize = 20;

    pub fn add(&mut self, refusal: Refusal) {
        self.0.insert(self.0.partition_point(|kept| kept.id < refusal.id), refusal);
        if self.0.len() > Self::KEPT
            && let (Some(dropped), Some(oldest)) = (self.0.pop_front(), self.0.front_mut())
        {
            oldest.calls += dropped.calls;
            oldest.first_at = oldest.first_at.min(dropped.first_at);
        }
    }
}

#[derive(Debug, Clone)]
pub struct HistoryQuery<'a> {
    pub workflow: WorkflowId,
    pub trigger: &'a str,
    /// Ids sort by time, so this serves for paging and for a span of time.
    pub ids: Range<RunId>,
    pub status: Option<Status>,
    pub with_refusals: bool,
    pub limit: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum HistoryEntry {
    Fired(Box<Run>),
    Missed(Miss),
    Refused(Refusal),
}

impl<'a> HistoryQuery<'a> {
    pub fn newest(workflow: WorkflowId, trigger: &'a str, limit: u32) -> Self {
        Self { workflow, trigger, ids: RunId(0)..RunId(i64::MAX), status: None, with_refusals: true, limit }
    }
}

impl HistoryEntry {
    pub fn id(&self) -> RunId {
        match self {
            Self::Fired(run) => run.id,
            Self::Missed(miss) => miss.id,
            Self::Refused(refusal) => refusal.id,
        }
    }

    /// The trigger's own status: one that fired has succeeded, whatever becomes of the run.
    pub fn status(&self) -> Status {
        match self {
            Self::Fired(_) => Status::Succeeded,
            Self::Missed(miss) => miss.status,
            Self::Refused(refusal) => refusal.status,
        }
    }
}
