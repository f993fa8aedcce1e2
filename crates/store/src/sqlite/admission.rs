//! Run slots. There is no counter: a slot is an open run that isn't queued, so it can't leak.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sqlx::SqliteConnection;

use super::{id_list, now};
use crate::{Result, WorkflowId};

pub const WAITING_FOR_SLOT: &str = "a run slot: the workflow is at its concurrency limit";

/// How many runs wait in each workflow, counting those that this transaction has yet to insert.
/// Free slots count as less than none.
#[derive(Default)]
pub struct Queues(HashMap<WorkflowId, i64>);

impl Queues {
    /// False when `max_waiting` runs are waiting already.
    pub async fn join(
        &mut self,
        connection: &mut SqliteConnection,
        workflow: WorkflowId,
        max_waiting: Option<u32>,
    ) -> Result<bool> {
        let waiting = match self.0.entry(workflow) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(waiting(connection, workflow).await?),
        };
        let has_room = max_waiting.is_none_or(|most| *waiting < most.into());
        *waiting += i64::from(has_room);
        Ok(has_room)
    }
}

async fn waiting(connection: &mut SqliteConnection, workflow: WorkflowId) -> Result<i64> {
    let waiting: Option<i64> = sqlx::query_scalar(
        "SELECT (SELECT count(*) FROM open_runs WHERE workflow_id = ?1) - max_runs FROM workflows WHERE workflow_id = ?1",
    )
    .bind(workflow.0)
    .fetch_one(connection)
    .await?;
    Ok(waiting.unwrap_or(i64::MIN))
}

/// Gives each free slot to the run that has waited longest. True if any run got one.
pub async fn admit(connection: &mut SqliteConnection, workflow: WorkflowId) -> Result<bool> {
    let admitted: Vec<i64> = sqlx::query_scalar(
        "UPDATE open_runs SET queued = 0, waiting_for = NULL, wake_at = iif(worker_id IS NULL, ?2, NULL)
         WHERE run_id IN (
             SELECT run_id FROM open_runs WHERE workflow_id = ?1 AND queued = 1 ORDER BY run_id
             LIMIT (SELECT CASE WHEN max_runs IS NULL THEN -1
                           ELSE max(0, max_runs - (SELECT count(*) FROM open_runs WHERE workflow_id = ?1 AND queued = 0))
                           END
                    FROM workflows WHERE workflow_id = ?1))
         RETURNING run_id",
    )
    .bind(workflow.0)
    .bind(now())
    .fetch_all(&mut *connection)
    .await?;
    if admitted.is_empty() {
        return Ok(false);
    }
    sqlx::query("UPDATE runs SET status = 'Running' WHERE run_id IN (SELECT value FROM json_each(?))")
        .bind(id_list(admitted))
        .execute(connection)
        .await?;
    Ok(true)
}
