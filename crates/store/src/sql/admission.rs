//! Run slots. There is no counter: a slot is an open run that isn't queued, so it can't leak.
//!
//! A run that keeps no history is in `open_runs` only if its workflow has a limit, and only while its worker lives.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use super::many_rows::insert;
use super::{AMONG_IDS, GREATEST, Write, id_list, now, query, query_as, scalar, signals};
use crate::{Change, Result, TicketWrite, WorkerId, WorkflowId};

pub const WAITING_FOR_SLOT: &str = "a run slot: the workflow is at its concurrency limit";

/// How many runs wait in each workflow, counting those that this transaction has yet to insert.
/// Free slots count as less than none.
#[derive(Default)]
pub struct Queues(HashMap<WorkflowId, i64>);

impl Queues {
    /// False when `max_waiting` runs are waiting already.
    pub async fn join(&mut self, write: &mut Write, workflow: WorkflowId, max_waiting: Option<u32>) -> Result<bool> {
        let waiting = match self.0.entry(workflow) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(waiting(write, workflow).await?),
        };
        let has_room = max_waiting.is_none_or(|most| *waiting < most.into());
        *waiting += i64::from(has_room);
        Ok(has_room)
    }
}

async fn waiting(write: &mut Write, workflow: WorkflowId) -> Result<i64> {
    let waiting: Option<i64> = scalar(
        "SELECT (SELECT count(*) FROM open_runs WHERE workflow_id = $1) - max_runs FROM workflows WHERE workflow_id = $1",
    )
    .bind(workflow.0)
    .fetch_one(write.db())
    .await?;
    Ok(waiting.unwrap_or(i64::MIN))
}

/// Gives each free slot to the run that has waited longest.
pub async fn admit(write: &mut Write, workflow: WorkflowId) -> Result<()> {
    let admitted: Vec<(i64, Option<i64>)> = query_as(format!(
        "UPDATE open_runs SET queued = false, waiting_for = NULL, wake_at = CASE WHEN worker_id IS NULL THEN $2 END
         WHERE run_id IN (
             SELECT run_id FROM open_runs WHERE workflow_id = $1 AND queued = true ORDER BY run_id
             LIMIT (SELECT CASE WHEN max_runs IS NULL THEN $3 ELSE {GREATEST}(0, max_runs - (
                               SELECT count(*) FROM open_runs WHERE workflow_id = $1 AND queued = false)) END
                    FROM workflows WHERE workflow_id = $1))
         RETURNING run_id, worker_id"
    ))
    .bind(workflow.0)
    .bind(now())
    .bind(i64::MAX)
    .fetch_all(write.db())
    .await?;
    if !admitted.is_empty() {
        let start = query(format!("UPDATE runs SET status = 'Running' WHERE run_id {AMONG_IDS}"));
        start.bind(id_list(admitted.iter().map(|(run, _)| *run))).execute(write.db()).await?;
        write.note(Change::Work);
    }
    let in_memory: Vec<_> = admitted.into_iter().filter(|(_, worker)| worker.is_some()).collect();
    signals::nudge(write, &in_memory).await
}

/// Queues the runs without history that ask for a slot, and frees the slots of those that are over.
pub async fn apply_unrecorded(write: &mut Write, runs: &[&TicketWrite]) -> Result<()> {
    let joining: Vec<_> = runs.iter().filter(|run| run.max_waiting.is_some()).collect();
    insert(write, "INSERT INTO open_runs (run_id, workflow_id, worker_id, fence, queued) ", &joining, |row, run| {
        row.push_bind(run.run.0).push_bind(run.workflow.0).push_bind(run.unrecorded_on.map(|worker| worker.0));
        row.push("0").push("true");
    })
    .await?;
    let mut changed: Vec<i64> = joining.iter().map(|run| run.workflow.0).collect();
    let over: Vec<i64> = runs.iter().filter(|run| run.is_last).map(|run| run.run.0).collect();
    if !over.is_empty() {
        let delete = scalar::<i64>(format!("DELETE FROM open_runs WHERE run_id {AMONG_IDS} RETURNING workflow_id"));
        changed.extend(delete.bind(id_list(over)).fetch_all(write.db()).await?);
    }
    admit_to_each(write, changed).await
}

/// Frees the slots of a worker's runs without history, which no other worker can go on with.
pub async fn abandon(write: &mut Write, worker: WorkerId) -> Result<()> {
    let delete = scalar(
        "DELETE FROM open_runs WHERE worker_id = $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE run_id = open_runs.run_id)
         RETURNING workflow_id",
    );
    let changed = delete.bind(worker.0).fetch_all(write.db()).await?;
    admit_to_each(write, changed).await
}

async fn admit_to_each(write: &mut Write, workflows: Vec<i64>) -> Result<()> {
    for workflow in BTreeSet::from_iter(workflows) {
        admit(write, WorkflowId(workflow)).await?;
    }
    Ok(())
}
