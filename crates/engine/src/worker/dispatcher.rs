//! Claims the runs that are due and rebuilds them: after a crash, a hand-over, a long wait or a resubmit alike.

use std::sync::Arc;
use std::time::Duration;

use store::{Change, Claim, Claimant};

use super::claimed::{Claimed, Room};
use super::force_fail::force_fail;
use super::runner::{PAUSE_AFTER_STORE_FAULT, Runner};
use super::{Busy, Engine, Phase, Work, locked, now};
use crate::sequencer::Sequencer;
use crate::{Error, Result};

/// After leaving runs that are due to less busy workers.
const SECOND_LOOK: Duration = Duration::from_millis(100);

struct Dispatcher {
    engine: Engine,
    claimed: Arc<Claimed>,
    partition: u32,
}

pub async fn dispatch(engine: Engine) {
    let (mut work, mut phases) = (engine.store().changes_of(&[Change::Work]), engine.shared.phase.subscribe());
    let mut dispatcher = Dispatcher { engine: engine.clone(), claimed: Arc::default(), partition: 0 };
    while !engine.is_closed() {
        let room = dispatcher.room();
        let pause = dispatcher.claim_due_runs(&room).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot look for runs that are due");
            Duration::MAX
        });
        if !pause.is_zero() {
            tokio::select! {
                _ = tokio::time::timeout(pause.min(engine.pulse()), work.next()) => {}
                _ = phases.changed() => {}
                () = dispatcher.claimed.fewer.notified(), if !room.except.is_empty() => {}
            }
        }
    }
}

impl Dispatcher {
    fn room(&self) -> Room {
        if self.engine.is_draining() { Room::default() } else { self.claimed.room(self.engine.capacity()) }
    }

    /// Answers with how long it is until more may be due.
    async fn claim_due_runs(&mut self, room: &Room) -> Result<Duration> {
        let (engine, partitions) = (&self.engine, self.engine.settings().host.dispatcher.partitions);
        let claimant = Claimant {
            patience: engine.pulse(),
            except: &room.except,
            ..Claimant::new(engine.shared.worker, room.runs)
        };
        let Some(due) = engine.store().next_wake(&claimant).await? else { return Ok(Duration::MAX) };
        if due > now() {
            return Ok(due.duration_since(now()).try_into().unwrap_or_default());
        }
        let _claiming = engine.busy_with(Work::Run);
        if engine.phase() >= Phase::Drained {
            return Ok(Duration::MAX);
        }
        for _ in 0..partitions {
            self.partition = (self.partition + 1) % partitions;
            let claims =
                engine.store().claim(&Claimant { partition: (self.partition, partitions), ..claimant }).await?;
            if !claims.is_empty() {
                claims.into_iter().for_each(|claim| self.spawn(claim));
                return Ok(Duration::ZERO);
            }
        }
        Ok(SECOND_LOOK)
    }

    fn spawn(&self, claim: Claim) {
        let (engine, counted) = (self.engine.busy_with(Work::Run), self.claimed.count(&claim));
        tokio::spawn(async move {
            take_over(engine, claim).await;
            drop(counted);
        });
    }
}

async fn take_over(engine: Busy, claim: Claim) {
    while engine.phase() < Phase::Drained {
        // The run may be on a workflow, or name a gate, that this worker has yet to hear of.
        engine.catch_up().await;
        let failure = match rebuild(&engine, claim).await {
            Ok(runner) => {
                drop(engine);
                return runner.carry_on(claim.is_home).await;
            }
            Err(error @ Error::Store(_)) => error,
            Err(error) => match force_fail(&engine, claim.run, claim.fence, error.code(), &error.to_string()).await {
                Ok(()) => return,
                Err(error) => error,
            },
        };
        tracing::error!(run = %claim.run, error = %failure, "cannot load the run; trying again");
        tokio::time::sleep(PAUSE_AFTER_STORE_FAULT).await;
    }
}

async fn rebuild(engine: &Engine, claim: Claim) -> Result<Box<Runner>> {
    let trial = engine.trial_of(claim).await?;
    let (state, recorder) = engine.fold(claim).await?;
    let caller = locked(&engine.shared.callers).remove(&claim.run);
    let mut sequencer = Sequencer::resume(state, engine.settings(), now());
    if claim.crashes > 0 {
        sequencer.doubt_calls_in_flight();
    }
    let mut runner = Runner::new(engine, sequencer, Some(recorder), caller);
    runner.trial = trial;
    Ok(runner)
}
