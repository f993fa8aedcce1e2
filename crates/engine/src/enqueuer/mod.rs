//! Makes the writes that create runs, for the dispatcher to claim. Whoever asks for one commits it.

mod copying;
mod recorder;

use std::sync::Arc;

use store::{Author, CallingAction, Resubmission, RunId, RunIds, RunState, RunWrite, Store};
use wdl::plan::TriggerSource;

pub use recorder::Recorder;

use crate::journal::{Writer, encode_signal};
use crate::record::{Answer, Record, Signal, Start};
use crate::registry::max_runs;
use crate::time::now;
use crate::{Archive, Budget, Error, Keyring, Result, Version, Workflows, heavy};

/// How many more runs than may be active may wait, unless the trigger says.
const EXTRA_WAITING_RUNS: u32 = 10;

/// Gives new runs their ids and their first writes.
pub struct Enqueuer {
    pub store: Arc<dyn Store>,
    pub keyring: Arc<Keyring>,
    pub budget: Budget,
    pub workflows: Arc<Workflows>,
    pub archive: Archive,
    pub ids: RunIds,
    /// Whether a workflow may run although Millrace lacks some of its actions, as when they are mocked.
    pub allows_unsupported: bool,
}

/// A run that is about to be created.
pub struct NewRun {
    pub id: RunId,
    pub version: Arc<Version>,
    /// Its trigger, and after that whatever it reuses.
    pub records: Vec<Record>,
    pub caller: Option<CallingAction>,
    pub resubmission: Option<Resubmission>,
}

/// Whether a run may be turned away when too many are waiting for a run slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusable {
    Yes,
    No,
}

/// How many runs may wait for one of `max_runs` run slots.
pub fn max_waiting(version: &Version, trigger: usize, max_runs: u32) -> u32 {
    let trigger = &version.plan().triggers[trigger];
    let recurs = matches!(trigger.source, TriggerSource::Recurrence | TriggerSource::Polling);
    let default =
        if recurs && trigger.settings.has_option("SingleInstance") { 0 } else { max_runs + EXTRA_WAITING_RUNS };
    trigger.max_waiting_runs.unwrap_or(default)
}

/// The row that a run begins with.
pub fn creation(version: &Version, start: &Start) -> store::NewRun {
    store::NewRun {
        version: version.id,
        trigger: version.plan().triggers[start.trigger].name.clone(),
        scheduled_at: start.scheduled_at,
        started_at: start.at,
        tracking_id: start.shown_tracking_id(),
        is_test: start.is_test,
        caller: None,
        resubmission: None,
    }
}

impl Enqueuer {
    pub fn next_id(&self) -> RunId {
        self.ids.next(now())
    }

    /// A run that has only its trigger.
    pub fn new_run(&self, version: Arc<Version>, start: impl Into<Arc<Start>>) -> NewRun {
        let records = vec![Record::Started(start.into())];
        NewRun { id: self.next_id(), version, records, caller: None, resubmission: None }
    }

    pub fn check_runnable(&self, version: &Version) -> Result<()> {
        let problem = version.unsupported().filter(|_| !self.allows_unsupported);
        problem.map_or(Ok(()), |problem| Err(Error::NotRunnable(problem.message.clone())))
    }

    /// The recorder of a run that its first write creates.
    pub fn recorder(&self, version: &Arc<Version>, row: store::NewRun) -> Recorder {
        Recorder::new(Writer::new(version.clone(), self.keyring.clone()), Author::Creator(Box::new(row)))
    }

    /// The write that hands a run to the dispatcher. Triggers, resubmits and child calls all pass the limit here.
    pub fn queue(&self, run: NewRun, refusable: Refusable) -> RunWrite {
        self.queue_with_recorder(run, refusable).0
    }

    /// With the recorder that can add to the write.
    fn queue_with_recorder(&self, run: NewRun, refusable: Refusable) -> (RunWrite, Recorder) {
        let NewRun { id, version, records, caller, resubmission } = run;
        let Some(Record::Started(start)) = records.first() else { unreachable!("a run begins with its trigger") };
        // The limit is the serving version's, whichever version the run is on.
        let serving = self.workflows.get(&version.workflow_name).filter(|_| version.number.is_some());
        let state = match serving.and_then(|workflow| max_runs(workflow.version.plan())) {
            None => RunState::Released { wake_at: now(), waiting_for: None },
            Some(max_runs) => RunState::Queued {
                max_waiting: (refusable == Refusable::Yes).then(|| max_waiting(&version, start.trigger, max_runs)),
                if_refused: caller.as_ref().map(|caller| {
                    let answer = Answer::error(429, Error::TooManyRuns.code(), &Error::TooManyRuns.to_string());
                    encode_signal(caller.run, &Signal::ChildAnswered { child: id, answer }, &self.keyring)
                }),
            },
        };
        let mut recorder = self.recorder(&version, store::NewRun { caller, resubmission, ..creation(&version, start) });
        (recorder.write(id, &version, &records, Some(state)), recorder)
    }

    /// [`Self::queue`] for an async thread.
    pub async fn queue_any_size(&self, run: NewRun, refusable: Refusable) -> RunWrite {
        let (is_large, workflow) = (heavy::are_large(&run.records), run.version.workflow_name.clone());
        heavy::run_if(is_large, &workflow, || self.queue(run, refusable)).await
    }
}
