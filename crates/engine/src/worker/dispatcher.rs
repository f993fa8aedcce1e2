//! Claims the runs that are due and rebuilds them: after a crash, a hand-over, a long wait or a resubmit alike.

use std::sync::Arc;
use std::time::Duration;

use store::{Change, Claim, Claimant};

use super::claimed::{Claimed, Quota};
use super::force_fail::force_fail;
use super::runner::{PAUSE_AFTER_STORE_FAULT, Runner};
use super::{Busy, Phase, Work, Worker, locked, now};
use crate::sequencer::Sequencer;
use crate::{Error, Result};

/// After leaving runs that are due to less busy workers.
const SECOND_LOOK: Duration = Duration::from_millis(100);

struct Dispatcher {
    worker: Worker,
    claimed: Arc<Claimed>,
    partition: u32,
}

pub async fn dispatch(worker: Worker) {
    let (mut work, mut phases) = (worker.store.changes_of(&[Change::Work]), worker.phase.subscribe());
    let mut dispatcher = Dispatcher { worker: worker.clone(), claimed: Arc::default(), partition: 0 };
    while !worker.is_closed() {
        let quota = dispatcher.quota();
        let pause = dispatcher.claim_due_runs(&quota).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot look for runs that are due");
            Duration::MAX
        });
        if !pause.is_zero() {
            tokio::select! {
                _ = tokio::time::timeout(pause.min(worker.pulse()), work.next()) => {}
                _ = phases.changed() => {}
                () = dispatcher.claimed.fewer.notified(), if !quota.except.is_empty() => {}
            }
        }
    }
}

impl Dispatcher {
    fn quota(&self) -> Quota {
        if self.worker.is_draining() { Quota::default() } else { self.claimed.quota(self.worker.capacity()) }
    }

    /// Answers with how long it is until more may be due.
    async fn claim_due_runs(&mut self, quota: &Quota) -> Result<Duration> {
        let (worker, partitions) = (&self.worker, self.worker.workflows.settings().host.dispatcher.partitions);
        let claimant =
            Claimant { patience: worker.pulse(), except: &quota.except, ..Claimant::new(worker.id, quota.runs) };
        let Some(due) = worker.store.next_wake(&claimant).await? else { return Ok(Duration::MAX) };
        if due > now() {
            return Ok(due.duration_since(now()).try_into().unwrap_or_default());
        }
        let _claiming = worker.busy_with(Work::Run);
        if worker.phase() >= Phase::Drained {
            return Ok(Duration::MAX);
        }
        for _ in 0..partitions {
            self.partition = (self.partition + 1) % partitions;
            let claims = worker.store.claim(&Claimant { partition: (self.partition, partitions), ..claimant }).await?;
            if !claims.is_empty() {
                claims.into_iter().for_each(|claim| self.spawn(claim));
                return Ok(Duration::ZERO);
            }
        }
        Ok(SECOND_LOOK)
    }

    fn spawn(&self, claim: Claim) {
        let (worker, counted) = (self.worker.busy_with(Work::Run), self.claimed.count(&claim));
        tokio::spawn(async move {
            take_over(worker, claim).await;
            drop(counted);
        });
    }
}

async fn take_over(worker: Busy, claim: Claim) {
    while worker.phase() < Phase::Drained {
        // The run may be on a workflow, or name a gate, that this worker has yet to hear of.
        worker.workflows.catch_up().await;
        let failure = match rebuild(&worker, claim).await {
            Ok(runner) => {
                drop(worker);
                return runner.carry_on(claim.is_home).await;
            }
            Err(error @ Error::Store(_)) => error,
            Err(error) => match force_fail(&worker, claim.run, claim.fence, error.code(), &error.to_string()).await {
                Ok(()) => return,
                Err(error) => error,
            },
        };
        tracing::error!(run = %claim.run, error = %failure, "cannot load the run; trying again");
        tokio::time::sleep(PAUSE_AFTER_STORE_FAULT).await;
    }
}

async fn rebuild(worker: &Worker, claim: Claim) -> Result<Box<Runner>> {
    let trial = worker.trial_of(claim).await?;
    let (state, recorder) = worker.fold(claim).await?;
    let caller = locked(&worker.live.callers).remove(&claim.run);
    let mut sequencer = Sequencer::resume(state, worker.workflows.settings(), now());
    if claim.crashes > 0 {
        sequencer.doubt_calls_in_flight();
    }
    let mut runner = Runner::new(worker, sequencer, Some(recorder), caller);
    runner.trial = trial;
    Ok(runner)
}
