use jiff::Timestamp;
use wdl::Status;

use crate::{
    BlobHash, DispositionKind, Fence, QueueChange, Receipt, RunId, Take, TicketWrite, TriggerWrite, Unsubscribe,
    VersionId, WorkerId, WorkflowId,
};

/// Writes that land together or not at all.
#[derive(Debug, Clone, Default)]
pub struct Commit {
    pub runs: Vec<RunWrite>,
    pub signals: Vec<Signal>,
    /// Signals that also go to every open run under theirs, even where a run between has ended.
    pub cascades: Vec<Signal>,
    pub tickets: Option<TicketWrite>,
    pub trigger: Option<TriggerWrite>,
    pub takes: Vec<Take>,
    pub queue_changes: Vec<QueueChange>,
    pub unsubscribes: Vec<Unsubscribe>,
    /// The commit is stale if there is one with that key. Not for a trigger's commit.
    pub receipt: Option<Box<Receipt>>,
    /// The commit is stale unless each of these runs has been handled just so far.
    pub expected: Vec<Handling>,
}

/// What operators have done about a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Handling {
    pub run: RunId,
    pub disposition: Option<DispositionKind>,
    /// The newest of its direct resubmits.
    pub last_resubmit: Option<RunId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    Done {
        /// New runs that found their workflow's queue full, and were left out.
        refused: Vec<RunId>,
    },
    /// A run has another owner or has been handled, a trigger's cursor or a message has moved, or the worker has lost its lease.
    /// Nothing was written.
    Stale,
    /// A resubmit with the same key made this run. Nothing was written.
    Repeated(RunId),
}

#[derive(Debug, Clone)]
pub struct RunWrite {
    pub run: RunId,
    pub workflow: WorkflowId,
    pub author: Author,
    pub entries: Vec<Entry>,
    /// Every large value that the entries are the first of this run to use, stored already or not.
    pub blobs: Vec<Blob>,
    /// The values of the entries' tracked properties, as text, for search.
    pub tracked: Vec<String>,
    /// The signals that the entries act on.
    pub consumed: Vec<SignalId>,
    /// Absent when the run stays as it is.
    pub state: Option<RunState>,
    /// For a new or a released run: the worker that alone claims it, since someone there waits for its answer or its
    /// message is locked there.
    pub home: Option<WorkerId>,
}

/// The right by which a write is made.
#[derive(Debug, Clone)]
pub enum Author {
    Creator(Box<NewRun>),
    Owner(Fence),
}

#[derive(Debug, Clone)]
pub struct NewRun {
    pub version: VersionId,
    pub started_at: Timestamp,
    /// Absent when it is the run's own name.
    pub tracking_id: Option<String>,
    pub is_test: bool,
    pub trigger: String,
    pub scheduled_at: Option<Timestamp>,
    pub caller: Option<CallingAction>,
    pub resubmission: Option<Resubmission>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallingAction {
    pub run: RunId,
    pub action: String,
}

/// Creating a run with this also gives its parent the disposition Resubmitted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resubmission {
    pub parent: RunId,
    pub root: RunId,
    /// `trigger`, `checkpoint`, `failure`, `action`, or `retry` for a child that its caller tried again.
    pub from: String,
    pub by: String,
    pub note: Option<String>,
    /// Makes a repeated request harmless.
    pub key: Option<String>,
    /// What the operator corrected, in the engine's own format.
    pub corrections: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum RunState {
    /// In a worker's memory. A new run starts with the default fence.
    Held {
        worker: WorkerId,
        waiting_for: Option<String>,
    },
    /// Without an owner until `wake_at`, or until a signal comes.
    Released {
        wake_at: Timestamp,
        waiting_for: Option<String>,
    },
    /// A new run that needs one of its workflow's run slots.
    Queued {
        /// How many may wait before this one is refused. Absent: it is never refused.
        max_waiting: Option<u32>,
        if_refused: Option<Signal>,
    },
    Ended(Ending),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub status: Status,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub cause: Option<Cause>,
}

/// The failure at the root of a failed run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    pub action: Option<String>,
    pub code: String,
    pub message: String,
}

/// One row of a run's journal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub sequence: u32,
    /// A snapshot stands for all the entries before it.
    pub is_snapshot: bool,
    pub records: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub hash: BlobHash,
    /// Empty in a write that only refers to what another run has stored.
    pub data: bytes::Bytes,
}

impl Blob {
    pub fn stored(hash: BlobHash) -> Self {
        Self { hash, data: bytes::Bytes::new() }
    }

    pub fn is_reference(&self) -> bool {
        self.data.is_empty()
    }
}

/// News for a run, whoever holds it. It wakes a released run, and is dropped if the run has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signal {
    pub run: RunId,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SignalId(pub i64);

impl Commit {
    pub fn is_empty(&self) -> bool {
        let moves_no_message = self.takes.is_empty() && self.queue_changes.is_empty();
        self.runs.is_empty()
            && self.signals.is_empty()
            && self.cascades.is_empty()
            && self.tickets.is_none()
            && self.trigger.is_none()
            && self.unsubscribes.is_empty()
            && moves_no_message
    }
}

impl RunWrite {
    pub fn new_run(&self) -> Option<&NewRun> {
        match &self.author {
            Author::Creator(new_run) => Some(new_run),
            Author::Owner(_) => None,
        }
    }

    /// Whether the run has recorded something, or has got as far as a long wait.
    pub fn is_progress(&self) -> bool {
        !self.entries.is_empty() || matches!(self.state, Some(RunState::Released { .. }))
    }

    pub fn ending(&self) -> Option<&Ending> {
        match &self.state {
            Some(RunState::Ended(ending)) => Some(ending),
            _ => None,
        }
    }
}
