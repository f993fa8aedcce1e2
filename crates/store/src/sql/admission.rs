//! Run slots. There is no counter: a slot is an open run that isn't queued, so it can't leak.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{AMONG_IDS, GREATEST, Write, id_list, now, query, scalar};
use crate::{Change, Result, WorkflowId};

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
    let admitted: Vec<i64> = scalar(format!(
        "UPDATE open_runs SET queued = false, waiting_for = NULL, wake_at = CASE WHEN worker_id IS NULL THEN $2 END
         WHERE run_id IN (
             SELECT run_id FROM open_runs WHERE workflow_id = $1 AND queued = true ORDER BY run_id
             LIMIT (SELECT CASE WHEN max_runs IS NULL THEN $3 ELSE {GREATEST}(0, max_runs - (
                               SELECT count(*) FROM open_runs WHERE workflow_id = $1 AND queued = false)) END
                    FROM workflows WHERE workflow_id = $1))
         RETURNING run_id"
    ))
    .bind(workflow.0)
    .bind(now())
    .bind(i64::MAX)
    .fetch_all(write.db())
    .await?;
    if !admitted.is_empty() {
        let start = query(format!("UPDATE runs SET status = 'Running' WHERE run_id {AMONG_IDS}"));
        start.bind(id_list(admitted)).execute(write.db()).await?;
        write.note(Change::Work);
    }
    Ok(())
}
