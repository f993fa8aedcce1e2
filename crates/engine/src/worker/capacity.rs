//! How much one worker takes on, and how workflows share that.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Mutex};

use expr::Text;
use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};

use super::{Engine, Work, locked};
use crate::{Error, Result, Version};

/// Callers are turned away once a workflow has this many runs in memory, or this many for each job if that is more.
const MOST_RUNS: usize = 4096;
const MOST_RUNS_PER_JOB: usize = 8;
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
    pub(super) fn capacity(&self) -> usize {
        *CORES * self.settings().host.dispatcher.jobs_per_core as usize
    }

    pub(super) async fn job_slot(&self, workflow: &Text) -> Result<OwnedSemaphorePermit, AcquireError> {
        let turnstile = locked(&self.shared.job_slots).turnstiles.entry(workflow.clone()).or_default().clone();
        let _turn = turnstile.lock().await;
        pool_of(&self.shared.job_slots, self.capacity()).acquire_owned().await
    }

    pub(super) fn jobs_in_flight(&self) -> usize {
        locked(&self.shared.job_slots).pool.as_ref().map_or(0, |(size, pool)| size - pool.available_permits())
    }

    pub(super) fn check_load(&self, version: &Version) -> Result<()> {
        let (own, all) = (version.runs_in_memory.load(Ordering::Relaxed), self.count(Work::Run));
        let is_over = |most: usize| own >= most || all >= most * FULL_WORKFLOWS;
        if is_over(MOST_RUNS) && is_over(self.capacity() * MOST_RUNS_PER_JOB) { Err(Error::Overloaded) } else { Ok(()) }
    }
}

fn pool_of(slots: &Mutex<JobSlots>, size: usize) -> Arc<Semaphore> {
    let pool = &mut locked(slots).pool;
    pool.take_if(|(known, _)| *known != size);
    pool.get_or_insert_with(|| (size, Arc::new(Semaphore::new(size)))).1.clone()
}
