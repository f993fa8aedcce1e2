//! Works through an operation's pending runs, oldest first, a batch at a time.
//!
//! A crash may come between acting on a run and recording its outcome, so each action is safe to repeat: a resubmit
//! carries a key, a cancelled run stays cancelled, and a dismissal shares a commit with its outcome.
//!
//! A crash is counted against a batch's runs beforehand. Those that then die with their worker are taken singly, and one
//! that keeps doing so is refused.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use store::{Change, Dismissal, OperationId, Outcome, OutcomeKind, OutcomePage, Reason, RunId, Standing};
use tokio::time::{Instant, sleep_until};
use wdl::Status;

use super::selection::Skip;
use super::{BulkAction, BulkOperation, BulkRequest, Operator};
use crate::sync::locked;
use crate::{Error, Resubmit, Result};

/// Small, since outcomes show only when their batch ends. Dismissals are one write, however many.
const BATCH: usize = 16;
const DISMISSAL_BATCH: usize = 500;
const PACED_BATCHES_A_SECOND: f64 = 20.0;
/// One in its batch, and two alone.
const MOST_CRASHES: u32 = 3;
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Drivers {
    driven: Mutex<HashSet<OperationId>>,
    /// Held for a batch, so that a crash counts against one operation's runs only.
    pub turn: tokio::sync::Mutex<()>,
}

/// The leading worker drives every open operation, wherever it was asked for.
pub(super) async fn supervise(operator: Operator) {
    let mut changes = operator.store.changes_of(&[Change::Operations]);
    while operator.worker.heard(&mut changes).await && operator.worker.leading().await {
        match operator.store.operations(0).await {
            Ok(open) => open.iter().for_each(|operation| spawn(&operator, operation.id)),
            Err(error) => tracing::error!("Cannot look for bulk operations: {error}"),
        }
    }
}

fn spawn(operator: &Operator, operation: OperationId) {
    if locked(&operator.drivers.driven).insert(operation) {
        tokio::spawn(Driver { operator: operator.clone(), operation, after: None, crashes: HashMap::new() }.run());
    }
}

struct Driver {
    operator: Operator,
    operation: OperationId,
    /// Every run up to this one has an outcome.
    after: Option<RunId>,
    /// Those of the runs in hand, from before this worker counted its own. A batch that is tried again adds none.
    crashes: HashMap<RunId, u32>,
}

impl Driver {
    async fn run(mut self) {
        while self.operator.worker.leads() {
            let began = Instant::now();
            let pause = match self.batch().await {
                Ok(Some(pause)) => pause,
                Ok(None) | Err(Error::Draining) => break,
                Err(error) => {
                    tracing::error!("Bulk operation {} will try again: {error}", self.operation.0);
                    PAUSE_AFTER_FAULT
                }
            };
            tokio::select! {
                () = sleep_until(began + pause) => {}
                () = self.operator.worker.stopped() => break,
            }
        }
        locked(&self.operator.drivers.driven).remove(&self.operation);
    }

    /// How long the batch should take at the operation's pace. None once the operation has ended.
    async fn batch(&mut self) -> Result<Option<Duration>> {
        let _turn = self.operator.drivers.turn.lock().await;
        let Some(BulkOperation { request, .. }) = self.if_open().await? else { return Ok(None) };
        let page = OutcomePage { kind: Some(OutcomeKind::Pending), after: self.after, limit: batch_size(&request) };
        let pending = self.operator.store.outcomes(self.operation, page).await?;
        pending.iter().for_each(|pending| _ = self.crashes.entry(pending.run).or_insert(pending.crashes));
        let mut runs: Vec<RunId> = pending.iter().map(|pending| pending.run).collect();
        if runs.iter().any(|run| self.crashes[run] > 0) {
            runs.truncate(1);
        }
        let Some(last) = runs.last() else { return Ok(None) };

        if let BulkAction::Dismiss = request.action {
            let dismissal = Dismissal { by: &request.by, note: request.note.as_deref() };
            self.operator.store.dismiss_selected(self.operation, &runs, dismissal).await?;
        } else {
            let counted: Vec<_> = runs.iter().map(|run| (*run, self.crashes[run] + 1)).collect();
            self.operator.store.set_bulk_crashes(self.operation, &counted).await?;
        }
        let standings = self.operator.standings(&runs).await?;
        let mut outcomes = Vec::with_capacity(runs.len());
        let acted = async {
            for run in &runs {
                if !matches!(request.action, BulkAction::Dismiss) && self.if_open().await?.is_none() {
                    break;
                }
                outcomes.push((*run, self.act_with_care(&request, *run, standings.get(run)).await?));
            }
            Result::<()>::Ok(())
        };
        let acted = acted.await;
        self.operator.store.record_outcomes(self.operation, &outcomes).await?;
        if acted.is_err() {
            let uncounted: Vec<_> = runs.iter().map(|run| (*run, self.crashes[run])).collect();
            self.operator.store.set_bulk_crashes(self.operation, &uncounted).await?;
        }
        acted?;

        self.crashes.clear();
        self.after = Some(*last);
        Ok(Some(request.pace.map_or(Duration::ZERO, |pace| Duration::from_secs_f64(runs.len() as f64 / pace))))
    }

    async fn if_open(&self) -> Result<Option<BulkOperation>> {
        Ok(self.operator.bulk_operation(self.operation).await?.filter(|open| open.stored.ended_at.is_none()))
    }

    /// Refuses a run that has crashed its worker too often, or that makes it panic.
    async fn act_with_care(&self, request: &BulkRequest, run: RunId, standing: Option<&Standing>) -> Result<Outcome> {
        let (code, message) = if self.crashes[&run] < MOST_CRASHES {
            match AssertUnwindSafe(self.act(request, run, standing)).catch_unwind().await {
                Ok(outcome) => return outcome,
                Err(_) => ("InternalError", "Millrace failed while acting on this run. Its log says why."),
            }
        } else {
            ("WorkerCrashedRepeatedly", "The worker kept dying while acting on this run, perhaps for lack of memory.")
        };
        if let Some(new_run) = self.operator.store.resubmitted_with(&self.key_for(run)).await? {
            return done(Some(new_run));
        }
        tracing::error!(%run, operation = self.operation.0, error = message, "a bulk operation sets a run aside");
        Ok(Outcome::Refused(Reason { code: code.into(), message: message.into() }))
    }

    fn key_for(&self, run: RunId) -> String {
        format!("operation {} of {run}", self.operation.0)
    }

    async fn act(&self, request: &BulkRequest, run: RunId, standing: Option<&Standing>) -> Result<Outcome> {
        let skip = Skip::of(&request.action, standing);
        match &request.action {
            // The runs that it dismissed have their outcome already, and keep it.
            BulkAction::Dismiss => Ok(skip.unwrap_or(Skip::Dismissed).outcome()),
            BulkAction::Cancel => match self.operator.worker.cancel(run, &request.by, request.note.as_deref()).await {
                Err(Error::Conflict { .. }) if self.operator.archive.run(run).await?.status == Status::Cancelled => {
                    done(None)
                }
                Err(Error::Conflict { .. }) => Ok(Skip::Ended.outcome()),
                cancelled => cancelled.map_or_else(refused, |_| done(None)),
            },
            BulkAction::Resubmit { .. } => {
                let key = self.key_for(run);
                if let Some(new_run) = self.operator.store.resubmitted_with(&key).await? {
                    return done(Some(new_run));
                }
                if let Some(skip) = skip {
                    return Ok(skip.outcome());
                }
                let resubmit = Resubmit {
                    by: request.by.clone(),
                    note: request.note.clone(),
                    key: Some(key),
                    ..request.action.resubmit().unwrap_or_default()
                };
                self.operator.resubmit(run, &resubmit).await.map_or_else(refused, |new_run| done(Some(new_run)))
            }
        }
    }
}

fn batch_size(request: &BulkRequest) -> usize {
    let most = if matches!(request.action, BulkAction::Dismiss) { DISMISSAL_BATCH } else { BATCH };
    request.pace.map_or(most, |pace| ((pace / PACED_BATCHES_A_SECOND) as usize).clamp(1, most))
}

fn done(new_run: Option<RunId>) -> Result<Outcome> {
    Ok(Outcome::Done { new_run })
}

/// An error about the run is its outcome. One about the server leaves it pending.
pub(super) fn refused(error: Error) -> Result<Outcome> {
    let reason = Reason { code: error.code().into(), message: error.to_string() };
    match error {
        Error::Store(_) | Error::Draining => Err(error),
        // Someone got there a moment earlier.
        Error::Conflict { code: "AlreadyHandled", .. } => Ok(Outcome::Skipped(reason)),
        _ => Ok(Outcome::Refused(reason)),
    }
}
