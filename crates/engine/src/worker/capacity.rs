//! How much one worker takes on, and how workflows share that.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Mutex};

use expr::{Text, Value};
use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};

use super::{Engine, Work, locked};
use crate::record::Start;
use crate::{Error, Result, Version};

/// Callers are turned away once a workflow has this many runs in memory, or this many for each job if that is more.
const MOST_RUNS: usize = 4096;
const MOST_RUNS_PER_JOB: usize = 8;
/// They are also turned away once the triggers of those runs have this size together.
const MOST_BYTES: usize = 256 << 20;
/// How many workflows can be that full before the others are turned away too.
const FULL_WORKFLOWS: usize = 4;

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

#[derive(Default)]
pub struct JobSlots {
    /// With its size. A change of the setting makes a new one.
    pool: Option<(usize, Arc<Semaphore>)>,
    /// Only one call of each workflow waits at the pool, so workflows take turns.
    turnstiles: HashMap<Text, Arc<tokio::sync::Mutex<()>>>,
}

impl Engine {
    /// How many calls may be in flight, and how many claimed runs in memory.
    pub(crate) fn capacity(&self) -> usize {
        *CORES * self.settings().host.dispatcher.jobs_per_core as usize
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.count(Work::Run) > self.capacity() / 2
    }

    pub(super) async fn job_slot(&self, workflow: &Text) -> Result<OwnedSemaphorePermit, AcquireError> {
        // A slot is free only while no call waits for one.
        if let Ok(slot) = pool_of(&self.shared.job_slots, self.capacity()).try_acquire_owned() {
            return Ok(slot);
        }
        let turnstile = locked(&self.shared.job_slots).turnstiles.entry(workflow.clone()).or_default().clone();
        let _turn = turnstile.lock().await;
        pool_of(&self.shared.job_slots, self.capacity()).acquire_owned().await
    }

    pub(super) fn jobs_in_flight(&self) -> usize {
        locked(&self.shared.job_slots).pool.as_ref().map_or(0, |(size, pool)| size - pool.available_permits())
    }

    /// Counts a run that comes into memory, and answers with the size to give to [`Self::remove_load`].
    pub(super) fn add_load(&self, version: &Version, start: &Start) -> usize {
        let body = start.raw.as_ref().map_or_else(|| start.outputs.value.size(), |raw| raw.bytes.len());
        let bytes = body + start.kept.as_ref().map_or(0, Value::size);
        version.runs_in_memory.fetch_add(1, Ordering::Relaxed);
        version.bytes_in_memory.fetch_add(bytes, Ordering::Relaxed);
        self.shared.bytes_in_memory.fetch_add(bytes, Ordering::Relaxed);
        bytes
    }

    pub(super) fn remove_load(&self, version: &Version, bytes: usize) {
        version.runs_in_memory.fetch_sub(1, Ordering::Relaxed);
        version.bytes_in_memory.fetch_sub(bytes, Ordering::Relaxed);
        self.shared.bytes_in_memory.fetch_sub(bytes, Ordering::Relaxed);
    }

    pub(super) fn check_load(&self, version: &Version) -> Result<()> {
        let runs = (version.runs_in_memory.load(Ordering::Relaxed), self.count(Work::Run));
        let bytes =
            (version.bytes_in_memory.load(Ordering::Relaxed), self.shared.bytes_in_memory.load(Ordering::Relaxed));
        let is_over = |(own, all): (usize, usize), most: usize| own >= most || all >= most * FULL_WORKFLOWS;
        let has_too_many = is_over(runs, MOST_RUNS) && is_over(runs, self.capacity() * MOST_RUNS_PER_JOB);
        if has_too_many || is_over(bytes, MOST_BYTES) { Err(Error::Overloaded) } else { Ok(()) }
    }
}

fn pool_of(slots: &Mutex<JobSlots>, size: usize) -> Arc<Semaphore> {
    let pool = &mut locked(slots).pool;
    pool.take_if(|(known, _)| *known != size);
    pool.get_or_insert_with(|| (size, Arc::new(Semaphore::new(size)))).1.clone()
}
