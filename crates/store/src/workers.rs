use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Fence, Precondition, Result, RunId, VersionId, WorkerId, WorkflowId};

/// Leases are measured on the database's clock.
#[async_trait]
pub trait Workers {
    /// Refused if a live worker has the name.
    async fn register_worker(&self, name: &str, lease: Duration) -> Result<WorkerId>;

    /// Renews a lease, and releases the runs of every worker whose lease has lapsed.
    async fn heartbeat(&self, worker: WorkerId, lease: Duration, vitals: Vitals) -> Result<Orders>;

    /// Releases whatever the worker holds, for the next to claim at once. It must have stopped working on it.
    async fn release_worker(&self, worker: WorkerId, why: ReleaseReason) -> Result<()>;

    /// Tells a worker to drain within a time, or with None to be active. False unless it is alive.
    async fn order_worker(
        &self,
        worker: WorkerId,
        drain_within: Option<Duration>,
        precondition: &Precondition,
    ) -> Result<bool>;

    /// Replaces what the worker last said of the runs without history that it has in memory, so that they can be
    /// counted if it is lost. False, with nothing done, unless it may hold runs.
    async fn note_open_unrecorded(&self, worker: WorkerId, open: &[(Cohort, u64)]) -> Result<bool>;

    /// Counts those of lost workers as failed with this code. Each is in one answer only.
    async fn count_lost_unrecorded(&self, code: &str) -> Result<Vec<LostRuns>>;

    /// Active workers first, each group least busy first. Those that have gone are listed for an hour.
    async fn workers(&self) -> Result<Vec<Worker>>;

    /// When there is next something for this claim to do.
    async fn next_wake(&self, claimant: &Claimant<'_>) -> Result<Option<Timestamp>>;

    /// Takes runs that are due, evenly from each workflow. Also grants the tickets that a gate's rate now allows.
    async fn claim(&self, claimant: &Claimant<'_>) -> Result<Vec<Claim>>;

    /// Counts crashes against a run beforehand. Its next progress clears the count.
    async fn set_crashes(&self, run: RunId, crashes: u32) -> Result<()>;

    /// The runs in this worker's memory that have signals.
    async fn signalled_runs(&self, worker: WorkerId) -> Result<Vec<RunId>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claimant<'a> {
    pub worker: WorkerId,
    /// How many runs it takes, besides those whose home it is.
    pub room: usize,
    /// The workflows of which it takes only those.
    pub except: &'a [WorkflowId],
    /// Which part of the ready queue to take from, and of how many.
    pub partition: (u32, u32),
    /// It leaves to less busy workers what is over its share, unless that has been due for this long.
    pub patience: Duration,
}

impl Claimant<'_> {
    pub fn new(worker: WorkerId, room: usize) -> Self {
        Self { worker, room, except: &[], partition: (0, 1), patience: Duration::ZERO }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub run: RunId,
    pub workflow: WorkflowId,
    pub version: VersionId,
    pub fence: Fence,
    /// Someone on this worker is waiting for the run's answer.
    pub is_home: bool,
    /// How many workers have died with it since it last got anywhere.
    pub crashes: u32,
}

impl Claim {
    /// Up to here, a crash counts against every run of the worker. Past it, only [`Workers::set_crashes`] counts.
    pub const SUSPECT_FROM: u32 = 3;
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Vitals {
    /// 100 is one core in full use.
    pub cpu_percent: f64,
    pub memory_bytes: u64,
    /// The size of its memory budget, and how much of that is taken.
    pub budget_bytes: u64,
    pub budget_used_bytes: u64,
    /// Calls in flight.
    pub jobs: u64,
}

/// The runs of one version that started in the same minute.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cohort {
    pub workflow: WorkflowId,
    pub version: VersionId,
    pub started_at: Timestamp,
}

/// Runs without history that were in a worker's memory when it was lost.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LostRuns {
    pub worker_name: String,
    pub workflow_name: String,
    pub runs: u64,
}

/// What a worker should be doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Orders {
    /// The oldest active worker leads: it does the chores that only one should do.
    Serve {
        leads: bool,
    },
    Drain {
        time_left: Duration,
    },
    Rest,
    /// Its lease lapsed, and others have its runs.
    Rejoin,
    /// Another worker has taken its name, or the database has lost some of its writes.
    Quit,
}

/// Why a worker releases its runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReleaseReason {
    Drained,
    Rejoining,
    Exiting,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Worker {
    pub id: WorkerId,
    pub name: String,
    pub state: WorkerState,
    /// It drained and its process ended, so it can't be activated.
    pub has_exited: bool,
    pub leads: bool,
    /// Of Millrace.
    pub version: String,
    pub started_at: Timestamp,
    pub heartbeat_at: Timestamp,
    pub drain_until: Option<Timestamp>,
    /// As of its last heartbeat.
    pub vitals: Vitals,
    pub runs_held: u64,
    /// The runs without history that it last said it had in memory.
    pub unrecorded_runs: u64,
    /// Changes when it restarts, when it is given an order, and when it becomes or stops being the only active worker.
    pub etag: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkerState {
    Active,
    Draining,
    Drained,
    Lost,
}
