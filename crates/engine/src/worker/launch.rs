//! The two ways into the engine: a run starts here and now, or it is stored for the dispatcher to claim.

use std::sync::Arc;

use store::{CallingAction, Commit, Committed, RunWrite, TriggerWrite};
use tokio::sync::oneshot;
use wdl::plan::Kind;

use super::firing::give_locks;
use super::runner::Runner;
use super::{Fired, Started, Worker, locked};
use crate::connector::LocalLock;
use crate::enqueuer::{NewRun, Refusable, creation, max_waiting};
use crate::record::{Answer, Record, ReplyTo, Start};
use crate::registry::max_runs;
use crate::sequencer::Sequencer;
use crate::{Error, Result, Workflow};

/// What starts a run.
pub(super) enum StartedBy {
    Trigger,
    /// See [`super::Firing::is_delivery`].
    Delivery(Option<LocalLock>),
    /// It is a stateless child, under this recorded call.
    Parent(Option<CallingAction>),
}

impl Worker {
    pub(super) async fn launch(
        &self,
        workflow: &Workflow,
        start: Start,
        mut trigger: Option<TriggerWrite>,
        source: StartedBy,
    ) -> Result<Fired> {
        let is_delivery = matches!(source, StartedBy::Delivery(_));
        let version = workflow.version.clone();
        let (caller, answer) = (start.reply_to == ReplyTo::Connected).then(oneshot::channel).unzip();
        let (run, tracking_id) = (self.enqueuer.ids.next(start.at), start.tracking_id.clone());
        let mut started = Started { run, tracking_id, answer, ended: None };
        trigger.iter_mut().for_each(|trigger| give_locks(&mut trigger.takes, &start, run));
        if let StartedBy::Delivery(Some(lock)) = &source {
            self.live.local_locks.add(run, lock.clone());
        }
        let has_cursor = trigger.is_some();
        let committed = match max_runs(version.plan()) {
            Some(_) if workflow.keeps_history => {
                let records = vec![Record::Started(Arc::new(start))];
                let run = NewRun { id: started.run, version, records, caller: None, resubmission: None };
                if is_delivery {
                    let runs = vec![RunWrite {
                        home: Some(self.id),
                        ..Box::pin(self.enqueuer.queue_any_size(run, Refusable::No)).await
                    }];
                    self.commit(Commit { runs, trigger, ..Commit::default() }).await?
                } else {
                    Box::pin(self.queue_with_caller(run, trigger, caller)).await?
                }
            }
            limit => {
                let max_waiting =
                    limit.map(|limit| if is_delivery { u32::MAX } else { max_waiting(&version, start.trigger, limit) });
                let recorder =
                    workflow.keeps_history.then(|| self.enqueuer.recorder(&version, creation(&version, &start)));
                let is_stateless = version.plan().kind == Kind::Stateless;
                let sequencer = Sequencer::start(started.run, version, start, self.workflows.settings());
                let mut runner = Runner::new(self, sequencer, recorder, caller);
                match source {
                    StartedBy::Trigger => {}
                    StartedBy::Delivery(lock) => runner.lock = lock,
                    StartedBy::Parent(call) => {
                        runner.lock = call.as_ref().and_then(|call| self.live.local_locks.of(call.run));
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
        let home = caller.as_ref().map(|_| self.id);
        if let Some(caller) = caller {
            let mut callers = locked(&self.live.callers);
            callers.retain(|_, waiting| !waiting.is_closed());
            callers.insert(run.id, caller);
        }
        let runs = vec![RunWrite { home, ..self.enqueuer.queue_any_size(run, Refusable::Yes).await }];
        self.commit(Commit { runs, trigger, ..Commit::default() }).await
    }
}
