use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use wdl::Status;

use crate::{
    Blob, BlobHash, CallingAction, Cause, Commit, Committed, Entry, Resubmission, Result, RunId, SignalId, VersionId,
    WorkflowId,
};

#[async_trait]
pub trait Runs {
    /// Answers once the commit is on disk. It goes ahead even if this future is dropped.
    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed>;

    async fn run(&self, run: RunId) -> Result<Option<Run>>;

    /// The run that a resubmit with this key made.
    async fn resubmitted_with(&self, key: &str) -> Result<Option<RunId>>;

    /// The direct resubmits of a run, oldest first.
    async fn resubmits(&self, run: RunId) -> Result<Vec<RunId>>;

    async fn journal(&self, run: RunId, span: JournalSpan) -> Result<Vec<Entry>>;

    async fn blob(&self, hash: &BlobHash) -> Result<Option<Blob>>;

    /// The large values that are kept for a run.
    async fn blobs_of(&self, run: RunId) -> Result<Vec<BlobHash>>;

    /// The signals that a run has yet to act on, oldest first.
    async fn signals(&self, run: RunId) -> Result<Vec<(SignalId, Vec<u8>)>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JournalSpan {
    Whole,
    /// From the last snapshot on, or all of it when there is none.
    SinceSnapshot,
}

/// A run as lists show it.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub workflow: WorkflowId,
    pub workflow_name: String,
    pub version: VersionId,
    /// Absent for a test of a draft.
    pub version_number: Option<u32>,
    /// Waiting while it is queued for a run slot.
    pub status: Status,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub tracking_id: Option<String>,
    pub is_test: bool,
    pub trigger: String,
    pub scheduled_at: Option<Timestamp>,
    pub cause: Option<Cause>,
    pub caller: Option<CallingAction>,
    /// Its caller failed at the action that called it, and stands for it in Needs attention.
    pub failed_caller: bool,
    pub resubmission: Option<Resubmission>,
    pub disposition: Option<DispositionKind>,
    /// It outlasts a resubmit, though not an undo.
    pub dismissed: Option<Dismissed>,
    pub waiting_for: Option<String>,
    /// The name of the worker that holds it.
    pub worker: Option<String>,
}

impl Run {
    /// The original of its lineage, which is the run itself unless it is a resubmit.
    pub fn root(&self) -> RunId {
        self.resubmission.as_ref().map_or(self.id, |resubmission| resubmission.root)
    }

    pub fn needs_attention(&self) -> bool {
        self.status.is_failure() && self.disposition.is_none() && !self.is_test && !self.failed_caller
    }
}

/// Who dismissed a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dismissed {
    pub by: String,
    pub at: Timestamp,
    pub note: Option<String>,
}

/// What an operator has done about a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DispositionKind {
    Resubmitted,
    Dismissed,
}
