use async_trait::async_trait;
use jiff::Timestamp;
use wdl::Status;

use crate::{CallingAction, Dismissal, DispositionKind, Result, RunFilter, RunId, VersionId};

/// Bulk operations: a frozen selection of runs, each with an outcome that is written once.
#[async_trait]
pub trait Bulk {
    /// The newest runs that match.
    async fn matching_runs(&self, filter: &RunFilter, limit: usize) -> Result<Vec<RunId>>;

    /// Of those of these runs that are stored.
    async fn standings(&self, runs: &[RunId]) -> Result<Vec<Standing>>;

    /// If the key has been used, this writes nothing and answers with the operation that used it.
    async fn create_operation(&self, operation: NewOperation<'_>) -> Result<OperationId>;

    async fn operation_with_key(&self, key: &str) -> Result<Option<OperationId>>;

    async fn operation(&self, operation: OperationId) -> Result<Option<Operation>>;

    /// Every open operation, then the newest `ended` of the others; each part newest first.
    async fn operations(&self, ended: usize) -> Result<Vec<Operation>>;

    /// Oldest run first.
    async fn outcomes(&self, operation: OperationId, page: OutcomePage) -> Result<Vec<RunOutcome>>;

    /// A run that has an outcome keeps it. The operation ends with its last outcome.
    async fn record_outcomes(&self, operation: OperationId, outcomes: &[(RunId, Outcome)]) -> Result<()>;

    /// Sets each run's [`RunOutcome::crashes`].
    async fn set_bulk_crashes(&self, operation: OperationId, crashes: &[(RunId, u32)]) -> Result<()>;

    /// Dismisses runs and records that as their outcome, together. Those that can't be dismissed stay pending.
    async fn dismiss_selected(&self, operation: OperationId, runs: &[RunId], dismissal: Dismissal<'_>) -> Result<()>;

    /// Ends an operation, leaving the runs that it hasn't reached pending.
    async fn stop_operation(&self, operation: OperationId) -> Result<()>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct OperationId(pub i64);

/// What decides whether a bulk operation acts on a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    pub run: RunId,
    pub status: Status,
    pub disposition: Option<DispositionKind>,
    pub version: VersionId,
    pub ended_at: Option<Timestamp>,
    pub caller: Option<CallingAction>,
    /// For a resubmit: the original of its lineage.
    pub root: Option<RunId>,
}

#[derive(Debug, Clone, Copy)]
pub struct NewOperation<'a> {
    pub key: Option<&'a str>,
    /// What to do, in the engine's own format.
    pub request: &'a [u8],
    /// Each run once.
    pub runs: &'a [(RunId, Outcome)],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operation {
    pub id: OperationId,
    pub request: Vec<u8>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub total: u64,
    pub done: u64,
    pub skipped: u64,
    pub refused: u64,
}

impl Operation {
    /// Above zero on an ended operation only if it was stopped.
    pub fn pending(&self) -> u64 {
        self.total - self.done - self.skipped - self.refused
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Pending,
    Done { new_run: Option<RunId> },
    Skipped(Reason),
    Refused(Reason),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutcomeKind {
    Pending,
    Done,
    Skipped,
    Refused,
}

impl Outcome {
    pub fn kind(&self) -> OutcomeKind {
        match self {
            Self::Pending => OutcomeKind::Pending,
            Self::Done { .. } => OutcomeKind::Done,
            Self::Skipped(_) => OutcomeKind::Skipped,
            Self::Refused(_) => OutcomeKind::Refused,
        }
    }

    pub fn reason(&self) -> Option<&Reason> {
        match self {
            Self::Skipped(reason) | Self::Refused(reason) => Some(reason),
            Self::Pending | Self::Done { .. } => None,
        }
    }

    pub fn new_run(&self) -> Option<RunId> {
        match self {
            Self::Done { new_run } => *new_run,
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    pub code: String,
    pub message: String,
}

#[derive(Debug, Clone, Copy)]
pub struct OutcomePage {
    pub kind: Option<OutcomeKind>,
    pub after: Option<RunId>,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunOutcome {
    pub run: RunId,
    /// Absent when the run is not stored.
    pub workflow_name: Option<String>,
    /// Of a pending run: how many workers have died while acting on it.
    pub crashes: u32,
    pub outcome: Outcome,
}
