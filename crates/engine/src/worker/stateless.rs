//! Runs that keep no history end with their worker. Those that a drain or a crash cuts short count as failed.
//!
//! A run writes nothing for this. Once a second the worker stores how many it has, if that has changed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use store::{Cause, Change, Cohort, Ending, RunId};
use wdl::{Interruption, Status};

use super::tallies::minute_of;
use super::{Worker, locked, now};
use crate::state::State;
use crate::{Result, Version};

/// The runs without history that have had to wait for something. Most never do, and cost nothing here.
#[derive(Default)]
pub struct OpenRuns {
    runs: Mutex<HashMap<RunId, OpenRun>>,
    /// What the store has been told. It is locked while the store is being told more.
    reported: tokio::sync::Mutex<HashMap<Cohort, u64>>,
}

struct OpenRun {
    version: Arc<Version>,
    started_at: Timestamp,
    /// The store knows of it, and so counts it if this worker is lost.
    is_reported: bool,
}

impl Worker {
    pub(super) fn note_stateless_wait(&self, state: &State) {
        let run = OpenRun { version: state.version.clone(), started_at: state.start.at, is_reported: false };
        locked(&self.live.stateless_runs.runs).insert(state.run, run);
    }

    /// False if the run has been counted as cut short.
    pub(super) fn forget_stateless_run(&self, run: RunId) -> bool {
        locked(&self.live.stateless_runs.runs).remove(&run).is_some()
    }

    /// Does nothing if the run has been counted.
    pub(super) fn cut_short(&self, id: RunId, why: Interruption) {
        // Locked until the run is counted, so that a worker's last flush can't come in between.
        let mut runs = locked(&self.live.stateless_runs.runs);
        let Some(run) = runs.remove(&id) else { return };
        let (workflow, code) = (&*run.version.workflow_name, why.code());
        tracing::warn!(workflow, run = %id, code, "a stateless run was cut short");
        if why == Interruption::Lost && run.is_reported {
            return;
        }
        let cause = Cause { action: None, code: code.to_owned(), message: String::new() };
        let ending = Ending { status: Status::Failed, started_at: run.started_at, ended_at: now(), cause: Some(cause) };
        self.note_stateless_end(&run.version, &ending);
        self.metrics.runs_cut_short(workflow, code, 1);
    }

    pub(super) fn cut_all_short(&self, why: Interruption) {
        let runs: Vec<RunId> = locked(&self.live.stateless_runs.runs).keys().copied().collect();
        runs.into_iter().for_each(|run| self.cut_short(run, why));
    }

    pub(crate) async fn report_stateless_runs(&self) -> Result<()> {
        let own = &self.live.stateless_runs;
        let (mut reported, mut open, mut ids) = (own.reported.lock().await, HashMap::new(), Vec::new());
        for (id, OpenRun { version, started_at, .. }) in locked(&own.runs).iter() {
            let cohort = Cohort { workflow: version.workflow, version: version.id, started_at: minute_of(*started_at) };
            *open.entry(cohort).or_default() += 1;
            ids.push(*id);
        }
        if open == *reported || self.store.note_open_unrecorded(self.id, &Vec::from_iter(open.clone())).await? {
            *reported = open;
            let mut runs = locked(&own.runs);
            ids.into_iter().for_each(|id| _ = runs.entry(id).and_modify(|run| run.is_reported = true));
        } else {
            reported.clear();
        }
        Ok(())
    }
}

pub async fn count_the_lost(worker: Worker) {
    let (mut changes, code) = (worker.store.changes_of(&[Change::Orders]), Interruption::Lost.code());
    while worker.heard(&mut changes).await {
        match worker.store.count_lost_unrecorded(code).await {
            Ok(lost) => {
                for store::LostRuns { worker_name, workflow_name: workflow, runs } in lost {
                    tracing::warn!(workflow, worker = worker_name, runs, code, "stateless runs were cut short");
                    worker.metrics.runs_cut_short(&workflow, code, runs);
                }
            }
            Err(error) => tracing::error!(%error, "cannot count the stateless runs of lost workers"),
        }
    }
}
