//! Claims the runs that are due and rebuilds them: after a crash, a hand-over, a long wait or a resubmit alike.

use std::sync::Arc;
use std::time::Duration;

use store::{Author, Cause, Claim, Commit, Ending, JournalSpan, RunState, RunWrite};
use tokio::sync::Semaphore;
use wdl::Status;

use super::recorder::Recorder;
use super::runner::Runner;
use super::{Busy, Engine, Phase, locked, now};
use crate::sequencer::Sequencer;
use crate::state::{Memory, State};
use crate::{Error, Result};

/// Claimed runs in memory at once, for each core.
const RUNS_PER_CORE: usize = 192;
/// Backs up the notifications, which wake the dispatcher at once.
const PULSE: Duration = Duration::from_secs(1);

pub async fn dispatch(engine: Engine) {
    let room = Arc::new(Semaphore::new(RUNS_PER_CORE * std::thread::available_parallelism().map_or(1, usize::from)));
    while !engine.is_draining() {
        let pause = claim_due_runs(&engine, &room).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot look for runs that are due");
            PULSE
        });
        if !pause.is_zero() {
            let _ = tokio::time::timeout(pause, engine.shared.work_due.notified()).await;
        }
    }
}

/// Answers with how long it is until more may be due.
async fn claim_due_runs(engine: &Engine, room: &Arc<Semaphore>) -> Result<Duration> {
    // Only this task takes permits, so those that are free after this stay free.
    drop(room.acquire().await);
    let Some(due) = engine.store().next_wake().await?.filter(|_| !engine.is_draining()) else { return Ok(PULSE) };
    if let Ok(pause) = Duration::try_from(due.duration_since(now()))
        && !pause.is_zero()
    {
        return Ok(pause.min(PULSE));
    }
    let claims = engine.store().claim(engine.shared.worker, room.available_permits()).await?;
    let pause = if claims.is_empty() { PULSE } else { Duration::ZERO };
    for claim in claims {
        let (engine, place) = (engine.busy(), room.clone().try_acquire_owned());
        tokio::spawn(async move {
            take_over(engine, claim).await;
            drop(place);
        });
    }
    Ok(pause)
}

async fn take_over(engine: Busy, claim: Claim) {
    while !engine.is_draining() {
        let failure = match rebuild(&engine, claim).await {
            Ok(runner) => return runner.carry_on().await,
            Err(error @ Error::Store(_)) => error,
            Err(error) => match set_aside(&engine, claim, &error).await {
                Ok(()) => return,
                Err(error) => error,
            },
        };
        tracing::error!(run = %claim.run, error = %failure, "cannot load the run; trying again");
        tokio::time::sleep(PULSE).await;
    }
}

async fn rebuild(engine: &Engine, claim: Claim) -> Result<Runner> {
    let version = engine.version(claim.version).await?;
    let entries = engine.store().journal(claim.run, JournalSpan::SinceSnapshot).await?;
    let (reading, blobs) = engine.read_whole(&entries, &version).await?;
    let state = State::fold(claim.run, version.clone(), &reading.records, Memory::Working)?;
    let recorder =
        Recorder::new(reading.into_writer(version, engine.keyring().clone(), &blobs), Author::Owner(claim.fence));
    let caller = locked(&engine.shared.callers).remove(&claim.run);
    Ok(Runner::new(engine.busy(), Sequencer::resume(state, engine.settings(), now()), Some(recorder), caller))
}

/// A run that can't be read would otherwise hold its slot for ever, unseen.
async fn set_aside(engine: &Engine, claim: Claim, error: &Error) -> Result<()> {
    tracing::error!(run = %claim.run, %error, "the run can't be rebuilt, and is set aside as failed");
    let row = engine.run(claim.run).await?;
    let cause = Cause { action: None, code: error.code().to_owned(), message: error.to_string() };
    let ending = Ending { status: Status::Failed, started_at: row.started_at, ended_at: now(), cause: Some(cause) };
    let write = RunWrite {
        run: claim.run,
        workflow: row.workflow,
        author: Author::Owner(claim.fence),
        entries: Vec::new(),
        blobs: Vec::new(),
        tracked: Vec::new(),
        consumed: Vec::new(),
        state: Some(RunState::Ended(ending)),
    };
    engine.commit(Commit { runs: vec![write], ..Commit::default() }).await.map(drop)
}

pub async fn keep_lease(engine: Engine) {
    let (worker, lease) = (engine.shared.worker, engine.shared.lease_time);
    while tokio::time::timeout(lease / 3, engine.reaches(Phase::Stopped)).await.is_err() {
        match engine.store().heartbeat(worker, lease).await {
            Ok(true) => {}
            Ok(false) => {
                return tracing::error!("this worker's lease has lapsed, and others have its runs; restart it");
            }
            Err(error) => tracing::error!(%error, "cannot renew this worker's lease"),
        }
    }
}
