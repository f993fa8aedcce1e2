use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use wdl::GateSettings;

use crate::{GateId, Precondition, Result, RunId, SignalId, WorkerId, WorkflowId};

/// Limits on calls that hold across all runs and workers. A slot is a ticket that has been granted, so there is no
/// counter to leak. Runs take and return tickets in their commits: see [`TicketWrite`].
#[async_trait]
pub trait Gates {
    /// In the order of their names.
    async fn gates(&self) -> Result<Vec<Gate>>;

    /// Names ignore letter case, here and below. A pause outlasts it. True if the gate is new.
    async fn save_gate(&self, name: &str, settings: &GateSettings, precondition: &Precondition) -> Result<bool>;

    /// False if there is no such gate.
    async fn pause_gate(&self, name: &str, precondition: &Precondition) -> Result<bool>;

    /// At `limit` if given, or else at its [last](Gate::last_limit). False if it has neither, or there is no such gate.
    async fn resume_gate(&self, name: &str, limit: Option<u32>, precondition: &Precondition) -> Result<bool>;

    /// Drops its tickets, and signals the runs that were waiting. False, with nothing done, if more calls than
    /// `most_waiting` wait, or there is no such gate.
    async fn delete_gate(&self, name: &str, most_waiting: u64, precondition: &Precondition) -> Result<bool>;

    /// Says that the worker's calls in flight have tickets at the gates of this revision of the store.
    async fn note_calls_counted(&self, worker: WorkerId, revision: i64) -> Result<()>;

    /// Whether every worker that may have calls in flight has said so.
    async fn are_calls_counted(&self, revision: i64) -> Result<bool>;

    /// Up to `limit` holders, then up to `limit` waiters, each in order of arrival.
    async fn tickets_at(&self, gate: GateId, limit: u32) -> Result<Vec<Ticket>>;

    async fn tickets_of(&self, run: RunId) -> Result<Vec<Ticket>>;

    /// Where the run's oldest waiting call stands.
    async fn place_in_queue(&self, run: RunId) -> Result<Option<QueuePlace>>;

    /// The minutes in which a slot was granted, oldest first. A day's are kept.
    async fn gate_use(&self, gate: GateId, since: Timestamp) -> Result<Vec<GateMinute>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gate {
    pub id: GateId,
    pub name: String,
    pub settings: GateSettings,
    /// Changes with the settings, and is never reused, by a later gate of the same name either.
    pub etag: String,
    /// By [`Gates::pause_gate`], or by a limit of 0.
    pub is_paused: bool,
    /// Its last limit above 0, if it has had one.
    pub last_limit: Option<u32>,
    pub held: u64,
    pub waiting: u64,
    /// When the first of the waiters came.
    pub waiting_since: Option<Timestamp>,
}

/// One execution of an action in a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallKey {
    pub action: String,
    pub indexes: Vec<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ticket {
    pub gate: GateId,
    pub run: RunId,
    pub workflow_name: String,
    /// False for a stateless run, which has no page.
    pub is_recorded: bool,
    pub call: CallKey,
    pub requested_at: Timestamp,
    pub granted_at: Option<Timestamp>,
    /// The call can't be made now, so it has no slot and those behind it pass.
    pub is_set_aside: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueuePlace {
    pub gate: String,
    /// 1 for the next to pass.
    pub place: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GateMinute {
    pub start: Timestamp,
    pub passes: u64,
    pub total_wait: Duration,
    pub longest_wait: Duration,
    pub most_held: u64,
}

/// A run's part of a commit at the gates. A grant wakes its run, or gives it an empty signal if it is in memory.
#[derive(Debug, Clone)]
pub struct TicketWrite {
    pub run: RunId,
    pub workflow: WorkflowId,
    /// Set for a run that has no row, whose tickets and signals then go by this worker.
    pub unrecorded_on: Option<WorkerId>,
    /// Made in this order. A run needs no `left` at its end.
    pub left: Vec<CallKey>,
    /// A request that the call has made before changes nothing. One for a gate that is gone gets only the signal.
    pub requested: Vec<TicketRequest>,
    /// The work goes on elsewhere, so these calls keep their slots when the run changes hands.
    pub kept: Vec<CallKey>,
    /// The calls that the run's owner won't make, since it is handing the run over. They give up their slots and keep
    /// their places. A list replaces the one before it, and the commit that releases the run must empty it.
    pub withheld: Option<Vec<CallKey>>,
    /// The signals that a run without a row has acted on.
    pub consumed: Vec<SignalId>,
    /// Asks for one of the workflow's run slots, for a run that has no row. The run gets an empty signal when it has
    /// one, and is refused if this many are waiting.
    pub max_waiting: Option<u32>,
    /// The run, which has no row, is over.
    pub is_last: bool,
}

#[derive(Debug, Clone)]
pub struct TicketRequest {
    pub gate: GateId,
    pub call: CallKey,
    pub lane: Lane,
    /// False for a Workflow action, which holds its slot while the child makes calls of its own.
    pub reaches_out: bool,
    /// The call began before the gate applied to it. It gets a slot at once, over the limit if need be.
    pub is_in_flight: bool,
}

/// A gate has a queue per lane. The limit holds in each lane, and for all the calls that reach out, together. So
/// nobody waits for a slot whose holder is waiting for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// The first gate of a call, in a run that has this many parents above it.
    Depth(u32),
    /// The call holds a slot at another gate already.
    Onward,
}
