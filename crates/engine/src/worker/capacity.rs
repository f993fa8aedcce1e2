//! How much one worker takes on, and how workflows share that.

use std::sync::atomic::Ordering;

use expr::{Text, Value};
use url::Position;

use super::{Work, Worker};
use crate::connector::{Call, address_of};
use crate::record::Start;
use crate::shares::{CORES, Holder, Slot};
use crate::{Error, Result, Version};

/// Callers are turned away once a workflow has this many runs in memory, or this many for each job if that is more.
const MOST_RUNS: usize = 4096;
const MOST_RUNS_PER_JOB: usize = 8;
/// A workflow with fewer is never turned away for the number of other workflows' runs.
const FEW_RUNS: usize = 64;
/// While the memory budget is used up, only a workflow whose runs' triggers have less than this share of it takes more.
const MODEST_SHARE: usize = 64;
/// How many workflows can be that full before the others are turned away too.
const FULL_WORKFLOWS: usize = 4;

impl Worker {
    /// How many calls may be in flight, and how many claimed runs in memory.
    pub(crate) fn capacity(&self) -> usize {
        *CORES * self.workflows.settings().host.dispatcher.jobs_per_core as usize
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.count(Work::Run) > self.capacity() / 2
    }

    pub(super) async fn job_slot(&self, call: &Call) -> Slot {
        let holder = Holder { workflow: call.origin.workflow.clone(), back_end: Some(back_end_of(call)) };
        self.live.job_slots.resize(self.capacity());
        self.live.job_slots.take(holder, "room among its worker's calls").await
    }

    pub(super) fn jobs_in_flight(&self) -> usize {
        self.live.job_slots.held()
    }

    /// Counts a run that comes into memory, and answers with the size to give to [`Self::remove_load`].
    pub(super) fn add_load(&self, version: &Version, start: &Start) -> usize {
        let body = start.raw.as_ref().map_or_else(|| start.outputs.value.size(), |raw| raw.bytes.len());
        let bytes = body + start.kept.as_ref().map_or(0, Value::size);
        version.runs_in_memory.fetch_add(1, Ordering::Relaxed);
        version.bytes_in_memory.fetch_add(bytes, Ordering::Relaxed);
        bytes
    }

    pub(super) fn remove_load(&self, version: &Version, bytes: usize) {
        version.runs_in_memory.fetch_sub(1, Ordering::Relaxed);
        version.bytes_in_memory.fetch_sub(bytes, Ordering::Relaxed);
    }

    pub(super) fn check_load(&self, version: &Version) -> Result<()> {
        let runs = (version.runs_in_memory.load(Ordering::Relaxed), self.count(Work::Run));
        let is_over = |(own, all): (usize, usize), most: usize| own >= most || all >= most * FULL_WORKFLOWS;
        let has_too_many =
            runs.0 >= FEW_RUNS && is_over(runs, MOST_RUNS) && is_over(runs, self.capacity() * MOST_RUNS_PER_JOB);
        let (bytes, budget) = (version.bytes_in_memory.load(Ordering::Relaxed), &self.budget);
        let has_too_much = bytes >= budget.limit() / FULL_WORKFLOWS
            || (bytes >= budget.limit() / MODEST_SHARE && budget.used() >= budget.limit());
        if has_too_many || has_too_much { Err(Error::Overloaded) } else { Ok(()) }
    }
}

/// What a call may hang on: a host and port, a connection, or else its kind of action.
fn back_end_of(call: &Call) -> Text {
    match address_of(&call.settings, &call.inputs, &call.connections) {
        Some(address) => address[Position::BeforeHost..Position::AfterPort].into(),
        None => Some(call.connection_name()).filter(|name| !name.is_empty()).unwrap_or(&call.settings.type_name).into(),
    }
}
