//! The two ways into the engine: a run starts here and now, or it is stored for the dispatcher to claim.

use std::sync::Arc;

use store::{Author, CallingAction, Commit, Committed, Resubmission, RunId, RunState, RunWrite, TriggerWrite};
use tokio::sync::oneshot;
use wdl::plan::{Kind, TriggerSource};

use super::firing::give_locks;
use super::runner::Runner;
use super::{Engine, Fired, Started, locked, now};
use crate::connector::LocalLock;
use crate::enqueuer::Recorder;
use crate::journal::{Writer, encode_signal};
use crate::record::{Answer, Record, ReplyTo, Signal, Start};
use crate::registry::max_runs;
use crate::sequencer::Sequencer;
use crate::{Error, Result, Version, Workflow, heavy};

/// How many more runs than may be active may wait, unless the trigger says.
const EXTRA_WAITING_RUNS: u32 = 10;

pub(crate) struct NewRun {
    pub id: RunId,
    pub version: Arc<Version>,
    /// Its trigger, and after that whatever it reuses.
    pub records: Vec<Record>,
    pub caller: Option<CallingAction>,
    pub resubmission: Option<Resubmission>,
}

impl NewRun {
    pub fn new(engine: &Engine, version: Arc<Version>, records: Vec<Record>) -> Self {
        Self { id: engine.next_id(), version, records, caller: None, resubmission: None }
    }
}

/// Whether a run may be turned away when too many are waiting for a run slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusable {
    Yes,
    No,
}

/// What a run is launched for.
pub(super) enum Source {
    Trigger,
    /// See [`super::Firing::is_delivery`].
    Delivery(Option<LocalLock>),
    /// It is a stateless child, under this recorded call.
    Parent(Option<CallingAction>),
}

pub(crate) fn max_waiting(version: &Version, trigger: usize, max_runs: u32) -> u32 {
    let trigger = &version.plan().triggers[trigger];
    let recurs = matches!(trigger.source, TriggerSource::Recurrence | TriggerSource::Polling);
    let default =
        if recurs && trigger.settings.has_option("SingleInstance") { 0 } else { max_runs + EXTRA_WAITING_RUNS };
    trigger.max_waiting_runs.unwrap_or(default)
}

pub(super) fn creation(version: &Version, start: &Start) -> store::NewRun {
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

impl Engine {
    /// The write that hands a run to the dispatcher. Triggers, resubmits and child calls all pass the limit here.
    pub(crate) fn queue(&self, run: NewRun, refusable: Refusable) -> RunWrite {
        self.queue_with_recorder(run, refusable).0
    }

    /// With the recorder that can add to the write.
    pub(crate) fn queue_with_recorder(&self, run: NewRun, refusable: Refusable) -> (RunWrite, Recorder) {
        let NewRun { id, version, records, caller, resubmission } = run;
        let Some(Record::Started(start)) = records.first() else { unreachable!("a run begins with its trigger") };
        // The limit is the serving version's, whichever version the run is on.
        let serving = self.workflow(&version.workflow_name).filter(|_| version.number.is_some());
        let state = match serving.and_then(|workflow| max_runs(workflow.version.plan())) {
            None => RunState::Released { wake_at: now(), waiting_for: None },
            Some(max_runs) => RunState::Queued {
                max_waiting: (refusable == Refusable::Yes).then(|| max_waiting(&version, start.trigger, max_runs)),
                if_refused: caller.as_ref().map(|caller| {
                    let answer = Answer::error(429, Error::TooManyRuns.code(), &Error::TooManyRuns.to_string());
                    encode_signal(caller.run, &Signal::ChildAnswered { child: id, answer }, self.keyring())
                }),
            },
        };
        let author = Author::Creator(Box::new(store::NewRun { caller, resubmission, ..creation(&version, start) }));
        let mut recorder = Recorder::new(Writer::new(version.clone(), self.keyring().clone()), author);
        (recorder.write(id, &version, &records, Some(state)), recorder)
    }

    /// [`Self::queue`] for an async thread.
    pub(crate) async fn queue_any_size(&self, run: NewRun, refusable: Refusable) -> RunWrite {
        let (is_large, workflow) = (heavy::are_large(&run.records), run.version.workflow_name.clone());
        heavy::run_if(is_large, &workflow, || self.queue(run, refusable)).await
    }

    pub(super) async fn launch(
        &self,
        workflow: &Workflow,
        start: Start,
        mut trigger: Option<TriggerWrite>,
        source: Source,
    ) -> Result<Fired> {
        let is_delivery = matches!(source, Source::Delivery(_));
        let version = workflow.version.clone();
        let (caller, answer) = (start.reply_to == ReplyTo::Connected).then(oneshot::channel).unzip();
        let (run, tracking_id) = (self.shared.ids.next(start.at), start.tracking_id.clone());
        let mut started = Started { run, tracking_id, answer, ended: None };
        trigger.iter_mut().for_each(|trigger| give_locks(&mut trigger.takes, &start, run));
        if let Source::Delivery(Some(lock)) = &source {
            self.shared.local_locks.add(run, lock.clone());
        }
        let has_cursor = trigger.is_some();
        let committed = match max_runs(version.plan()) {
            Some(_) if workflow.keeps_history => {
                let records = vec![Record::Started(Arc::new(start))];
                let run = NewRun { id: started.run, version, records, caller: None, resubmission: None };
                if is_delivery {
                    let runs = vec![RunWrite {
                        home: Some(self.shared.worker),
                        ..Box::pin(self.queue_any_size(run, Refusable::No)).await
                    }];
                    self.commit(Commit { runs, trigger, ..Commit::default() }).await?
                } else {
                    Box::pin(self.queue_with_caller(run, trigger, caller)).await?
                }
            }
            limit => {
                let max_waiting =
                    limit.map(|limit| if is_delivery { u32::MAX } else { max_waiting(&version, start.trigger, limit) });
                let recorder = workflow.keeps_history.then(|| {
                    let author = Author::Creator(Box::new(creation(&version, &start)));
                    Recorder::new(Writer::new(version.clone(), self.keyring().clone()), author)
                });
                let is_stateless = version.plan().kind == Kind::Stateless;
                let sequencer = Sequencer::start(started.run, version, start, self.settings());
                let mut runner = Runner::new(self, sequencer, recorder, caller);
                match source {
                    Source::Trigger => {}
                    Source::Delivery(lock) => runner.lock = lock,
                    Source::Parent(call) => {
                        runner.lock = call.as_ref().and_then(|call| self.shared.local_locks.of(call.run));
                        runner.stands_in_for = call;
                    }
                }
                (runner.on_end, started.ended) = (is_delivery && is_stateless).then(oneshot::channel).unzip();
                match max_waiting {
                    None => runner.begin(trigger).await?,
                    Some(max_waiting) => Box::pin(runner.begin_in_turn(trigger, max_waiting)).await?,
                }
            }
        };
        match committed {
            Committed::Done { refused, .. } if refused.contains(&started.run) => Err(Error::TooManyRuns),
            Committed::Done { .. } => Ok(Fired::Started(started)),
            _ if has_cursor => Ok(Fired::Stale),
            // This worker has lost its lease.
            Committed::Stale | Committed::Repeated(_) => Err(Error::Draining),
        }
    }

    async fn queue_with_caller(
        &self,
        run: NewRun,
        trigger: Option<TriggerWrite>,
        caller: Option<oneshot::Sender<Answer>>,
    ) -> Result<Committed> {
        let home = caller.as_ref().map(|_| self.shared.worker);
        if let Some(caller) = caller {
            let mut callers = locked(&self.shared.callers);
            callers.retain(|_, waiting| !waiting.is_closed());
            callers.insert(run.id, caller);
        }
        let runs = vec![RunWrite { home, ..self.queue_any_size(run, Refusable::Yes).await }];
        self.commit(Commit { runs, trigger, ..Commit::default() }).await
    }
}
