use async_trait::async_trait;
use jiff::Timestamp;

use super::{AMONG_IDS, SqlStore, THEN_JOIN, Write, by_index, id_list, query, receipts, scalar, text_index};
use crate::window::GRAINS;
use crate::{Change, Expired, Result, Retention, RunId, WorkflowId};

#[async_trait]
impl Retention for SqlStore {
    async fn size(&self) -> Result<u64> {
        Ok(scalar::<i64>(super::dialect::SIZE).fetch_one(&self.readers).await?.unsigned_abs())
    }

    async fn prune(&self, expired: Expired, limit: u32) -> Result<u64> {
        let mut transaction = self.writer.begin().await?;
        let (write, limit) = (&mut transaction, i64::from(limit));
        let (removed, change) = match expired {
            Expired::Runs { workflow, ended_before } => {
                (runs(write, workflow, ended_before, limit).await?, Change::Runs)
            }
            Expired::TriggerMisses { workflow, before } => {
                (trigger_misses(write, workflow, before, limit).await?, Change::Triggers)
            }
            Expired::Totals { workflow, before } => (totals(write, workflow, before, limit).await?, Change::Runs),
            Expired::Operations { ended_before } => (operations(write, ended_before, limit).await?, Change::Operations),
            Expired::Receipts { before } => (receipts::prune(write, before, limit).await?, Change::Operations),
            Expired::Drafts { saved_before } => (drafts(write, saved_before, limit).await?, Change::Workflows),
        };
        if removed > 0 {
            transaction.commit_noting(change).await?;
        }
        Ok(removed)
    }

    async fn shrink(&self) -> Result<bool> {
        self.writer.link.shrink().await
    }

    async fn empty_log(&self) {
        self.writer.link.empty_log().await;
    }
}

async fn runs(write: &mut Write, workflow: WorkflowId, before: Timestamp, limit: i64) -> Result<u64> {
    let by_workflow = by_index("runs_by_workflow");
    let expired: Vec<i64> = scalar(format!(
        "SELECT run_id FROM runs {by_workflow}
         WHERE workflow_id = $1 AND run_id < $2 AND ended_at < $3 ORDER BY run_id LIMIT $4"
    ))
    .bind(workflow.0)
    .bind(RunId::earliest_at(before).0)
    .bind(before.as_microsecond())
    .bind(limit)
    .fetch_all(write.db())
    .await?;
    let ids = id_list(expired.iter().copied());
    for statement in text_index::removal().into_iter().chain([
        format!(
            "DELETE FROM blobs WHERE hash IN (SELECT hash FROM run_blobs WHERE run_id {AMONG_IDS})
             AND NOT EXISTS (SELECT 1 FROM run_blobs WHERE hash = blobs.hash AND NOT run_id {AMONG_IDS})"
        ),
        format!("DELETE FROM run_blobs WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM settlements WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM journal WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM journal_indexes WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM journal_index_pages WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM run_text WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM runs WHERE run_id {AMONG_IDS}"),
    ]) {
        query(statement).bind(&ids).execute(write.db()).await?;
    }
    Ok(expired.len() as u64)
}

async fn trigger_misses(write: &mut Write, workflow: WorkflowId, before: Timestamp, limit: i64) -> Result<u64> {
    let mut removed = 0;
    for (table, id) in [("trigger_misses", "miss_id"), ("trigger_refusals", "refusal_id")] {
        let statement = query(format!(
            "DELETE FROM {table} WHERE workflow_id = $1 AND {id} IN (
                 SELECT {id} FROM {table} WHERE workflow_id = $1 AND {id} < $2 LIMIT $3)"
        ));
        let statement = statement.bind(workflow.0).bind(RunId::earliest_at(before).0).bind(limit);
        removed += statement.execute(write.db()).await?.rows_affected();
    }
    Ok(removed)
}

/// A period goes once all of it is past.
async fn totals(write: &mut Write, workflow: WorkflowId, before: Timestamp, limit: i64) -> Result<u64> {
    let mut removed = 0;
    for grain in GRAINS {
        let statement = query(
            "DELETE FROM run_totals WHERE workflow_id = $1 AND grain = $2 AND period_start IN (
                 SELECT period_start FROM run_totals WHERE workflow_id = $1 AND grain = $2 AND period_start <= $3 - $2
                 LIMIT $4)",
        );
        let statement = statement.bind(workflow.0).bind(grain).bind(before.as_microsecond()).bind(limit);
        removed += statement.execute(write.db()).await?.rows_affected();
    }
    Ok(removed)
}

/// An operation can have many outcomes, so they go first, a batch at a time.
async fn operations(write: &mut Write, before: Timestamp, limit: i64) -> Result<u64> {
    let outcomes = query(format!(
        "DELETE FROM operation_runs WHERE (operation_id, run_id) IN (
             SELECT operation_id, run_id FROM operations {THEN_JOIN} operation_runs USING (operation_id)
             WHERE ended_at < $1 LIMIT $2)"
    ));
    let outcomes = outcomes.bind(before.as_microsecond()).bind(limit).execute(write.db()).await?;
    let emptied = query(
        "DELETE FROM operations
         WHERE ended_at < $1 AND NOT EXISTS (SELECT 1 FROM operation_runs WHERE operation_id = operations.operation_id)",
    );
    Ok(outcomes.rows_affected() + emptied.bind(before.as_microsecond()).execute(write.db()).await?.rows_affected())
}

async fn drafts(write: &mut Write, before: Timestamp, limit: i64) -> Result<u64> {
    let statement = query(
        "DELETE FROM versions WHERE version_id IN (
             SELECT version_id FROM versions AS draft
             WHERE number IS NULL AND created_at < $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE version_id = draft.version_id)
             LIMIT $2)",
    );
    Ok(statement.bind(before.as_microsecond()).bind(limit).execute(write.db()).await?.rows_affected())
}
