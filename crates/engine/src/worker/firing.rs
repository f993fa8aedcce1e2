//! Fires a trigger: commits the runs that it starts with its cursor and its messages, or records why it started none.

use std::sync::Arc;

use expr::{Text, Value};
use futures_util::TryFutureExt;
use jiff::Timestamp;
use store::{Commit, Committed, Cursor, Miss, RunId, Take, TriggerWrite};
use tokio::sync::oneshot;
use wdl::Status;

use super::Worker;
use super::launch::StartedBy;
use super::refusals::is_called;
use super::starts::{INVALID_SPLIT_ON, NoRun, Starter, Starts, are_large};
use crate::connector::LocalLock;
use crate::enqueuer::Refusable;
use crate::queues::held_in;
use crate::record::{Answer, RawBody, Secrecy, Start};
use crate::{Error, Result, Workflow, heavy};

/// What a trigger fires with.
#[derive(Debug, Clone, Default)]
pub struct Firing {
    /// An index into the plan's triggers.
    pub trigger: usize,
    pub outputs: Value,
    /// What the sender has marked in the outputs.
    pub secrecy: Secrecy,
    /// What the `body` of the outputs was decoded from, by `expr::content::decode`.
    pub raw: Option<RawBody>,
    /// Nothing, or a value for each item of the `body`, which goes to the run that gets the item.
    pub kept: Vec<Value>,
    pub scheduled_at: Option<Timestamp>,
    /// The caller's own, used when the trigger has no `correlation`.
    pub tracking_id: Option<String>,
    pub tracking_secrecy: Secrecy,
    pub caller_waits: bool,
    /// Moves in the commit that creates the runs.
    pub cursor: Option<Cursor>,
    /// Takes the place of `cursor` if `splitOn` and the conditions let no run start.
    pub cursor_if_no_run: Option<Cursor>,
    /// The messages of Millrace's own queues that are taken in that commit.
    pub takes: Vec<Take>,
    /// It brings messages, so its runs are never refused, and a sole one stays on the worker that received them.
    pub is_delivery: bool,
    /// Keeps that run on the worker until its message is settled.
    pub lock: Option<LocalLock>,
}

impl From<Value> for Firing {
    fn from(outputs: Value) -> Self {
        Self { outputs, ..Self::default() }
    }
}

/// What came of a firing.
#[derive(Debug)]
pub enum Fired {
    Started(Started),
    Split(Vec<RunId>),
    /// A condition was false.
    Skipped(String),
    /// The cursor had moved, so this occurrence has fired already.
    Stale,
}

#[derive(Debug)]
pub struct Started {
    pub run: RunId,
    /// Absent when it is the run's own name.
    pub tracking_id: Option<Text>,
    /// Present when the caller waits and the workflow answers synchronously. Drop it to stop waiting.
    pub answer: Option<oneshot::Receiver<Answer>>,
    /// For a delivery to a stateless workflow: told how the run ended.
    pub ended: Option<oneshot::Receiver<Status>>,
}

impl Worker {
    /// Fires a trigger, and answers once its runs are on disk. A call that it refuses goes to the trigger's history.
    pub fn fire(&self, workflow: &Arc<Workflow>, firing: Firing) -> impl Future<Output = Result<Fired>> {
        let trigger = firing.trigger;
        self.try_fire(workflow, firing).inspect_err(move |error| match error {
            // These are faults of the server, whose words are for its log.
            Error::Store(_) | Error::Damaged(_) | Error::WrongKey => {}
            _ => self.note_refusal(workflow, trigger, error.code(), &error.to_string()),
        })
    }

    async fn try_fire(&self, workflow: &Arc<Workflow>, mut firing: Firing) -> Result<Fired> {
        let is_call = is_called(workflow, firing.trigger);
        self.check_open(workflow)?;
        if firing.caller_waits {
            self.check_load(&workflow.version)?;
        }
        let (version, scheduled_at) = (&workflow.version, firing.scheduled_at);
        let name = &version.plan().triggers[firing.trigger].name;
        let (cursor, mut takes, is_delivery) = (firing.cursor.clone(), firing.takes.clone(), firing.is_delivery);
        let cursor_if_no_run = firing.cursor_if_no_run.take();
        let source = if is_delivery { StartedBy::Delivery(firing.lock.clone()) } else { StartedBy::Trigger };
        let write = |cursor, takes| TriggerWrite {
            workflow: workflow.id,
            trigger: name.clone(),
            cursor,
            misses: Vec::new(),
            takes,
        };
        let miss = |NoRun { status, code, reason }| Miss {
            id: self.enqueuer.next_id(),
            status,
            code: code.to_owned(),
            reason,
            scheduled_at,
        };
        let missed = async |write: TriggerWrite, no_run: NoRun| {
            let misses = vec![miss(no_run)];
            self.commit(Commit { trigger: Some(TriggerWrite { misses, ..write }), ..Commit::default() }).await
        };

        let starter = Starter { worker: self, version };
        let fired = match starter.starts(firing).await {
            Ok(Starts::One(start)) => {
                let write = (cursor.is_some() || !takes.is_empty()).then(|| write(cursor, takes));
                self.launch(workflow, start, write, source).await
            }
            Ok(Starts::Split(mut starts, failed)) if is_delivery && starts.len() == 1 && failed.is_empty() => {
                self.launch(workflow, starts.remove(0), Some(write(cursor, takes)), source).await
            }
            Ok(Starts::Split(starts, failed)) => {
                // A message that the trigger fails on is only locked, so it ends as a dead letter and is not lost.
                for (position, take) in takes.iter_mut().enumerate() {
                    take.consumes &= failed.iter().all(|(item, _)| item.is_some_and(|item| item != position));
                }
                let cursor = cursor_if_no_run.filter(|_| starts.is_empty()).or(cursor);
                let misses = failed.into_iter().map(|(_, no_run)| miss(no_run)).collect();
                Box::pin(self.queue_split(workflow, starts, TriggerWrite { misses, ..write(cursor, takes) })).await
            }
            Err(NoRun { status: Status::Failed, code, reason }) if is_call => {
                return Err(Error::BadRequest { code, message: reason });
            }
            Err(no_run) => {
                let (status, code, message) = (no_run.status, no_run.code, no_run.reason.clone());
                takes.iter_mut().for_each(|take| take.consumes &= status == Status::Skipped);
                // No item has been looked at, so a poll uses none up.
                let cursor = cursor_if_no_run.or(cursor).filter(|_| code != INVALID_SPLIT_ON);
                return match missed(write(cursor, takes), no_run).await? {
                    Committed::Stale => Ok(Fired::Stale),
                    _ if status == Status::Skipped => Ok(Fired::Skipped(message)),
                    _ => Err(Error::BadRequest { code, message }),
                };
            }
        };
        if !is_call && let Err(error @ Error::TooManyRuns) = &fired {
            let no_run = NoRun { status: Status::Skipped, code: error.code(), reason: error.to_string() };
            missed(write(None, Vec::new()), no_run).await?;
        }
        fired
    }

    pub(crate) fn check_open(&self, workflow: &Workflow) -> Result<()> {
        if self.is_draining() {
            return Err(Error::Draining);
        }
        if workflow.enabled { self.enqueuer.check_runnable(&workflow.version) } else { Err(Error::Disabled) }
    }

    /// Commits the runs of a `splitOn`. Refusing some would lose their items, so all may wait for run slots.
    async fn queue_split(&self, workflow: &Workflow, starts: Vec<Start>, mut trigger: TriggerWrite) -> Result<Fired> {
        let is_large = are_large(&starts);
        let queue = |start: Start| {
            let start = Arc::new(start);
            let run = self.enqueuer.new_run(workflow.version.clone(), start.clone());
            give_locks(&mut trigger.takes, &start, run.id);
            self.enqueuer.queue(run, Refusable::No)
        };
        let runs: Vec<_> = heavy::run_if(is_large, &workflow.name, || starts.into_iter().map(queue).collect()).await;
        let ids = runs.iter().map(|write| write.run).collect();
        Ok(match self.commit(Commit { runs, trigger: Some(trigger), ..Commit::default() }).await? {
            Committed::Done { .. } => Fired::Split(ids),
            _ => Fired::Stale,
        })
    }
}

/// Makes a run the holder of the messages that its trigger brought.
pub(super) fn give_locks(takes: &mut [Take], start: &Start, run: RunId) {
    for held in held_in(start) {
        takes.iter_mut().filter(|take| take.message.0 == held.id).for_each(|take| take.holder = Some(run));
    }
}
