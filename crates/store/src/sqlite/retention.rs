use async_trait::async_trait;
use jiff::Timestamp;
use sqlx::{AssertSqlSafe, SqliteConnection};

use super::{SqliteStore, begin, id_list, search};
use crate::window::GRAINS;
use crate::{Change, Expired, Result, Retention, RunId, WorkflowId};

#[async_trait]
impl Retention for SqliteStore {
    async fn prune(&self, expired: Expired, limit: u32) -> Result<u64> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        let connection = &mut *transaction;
        let (removed, change) = match expired {
            Expired::Runs { workflow, ended_before } => {
                (runs(connection, workflow, ended_before, limit).await?, Change::Runs)
            }
            Expired::TriggerMisses { workflow, before } => {
                (trigger_misses(connection, workflow, before, limit).await?, Change::Triggers)
            }
            Expired::Totals { workflow, before } => (totals(connection, workflow, before, limit).await?, Change::Runs),
            Expired::Operations { ended_before } => {
                (operations(connection, ended_before, limit).await?, Change::Operations)
            }
            Expired::Drafts { saved_before } => (drafts(connection, saved_before, limit).await?, Change::Workflows),
        };
        transaction.commit().await?;
        if removed > 0 {
            self.changes.announce(change);
        }
        Ok(removed)
    }

    async fn shrink(&self) -> Result<bool> {
        let mut writer = self.writer().await;
        if search::compact(&mut writer).await? {
            return Ok(true);
        }
        sqlx::query("PRAGMA incremental_vacuum(256)").execute(&mut *writer).await?;
        let free_pages: u64 = sqlx::query_scalar("PRAGMA freelist_count").fetch_one(&mut *writer).await?;
        if free_pages == 0 {
            // The file gets shorter only when the log is copied into it.
            sqlx::query("PRAGMA wal_checkpoint(PASSIVE)").execute(&mut *writer).await?;
        }
        Ok(free_pages > 0)
    }
}

async fn runs(connection: &mut SqliteConnection, workflow: WorkflowId, before: Timestamp, limit: u32) -> Result<u64> {
    let expired: Vec<i64> = sqlx::query_scalar(
        "SELECT run_id FROM runs INDEXED BY runs_by_workflow
         WHERE workflow_id = ? AND run_id < ? AND ended_at < ? ORDER BY run_id LIMIT ?",
    )
    .bind(workflow.0)
    .bind(RunId::earliest_at(before).0)
    .bind(before.as_microsecond())
    .bind(limit)
    .fetch_all(&mut *connection)
    .await?;
    let these = "(SELECT value FROM json_each(?1))";
    let statements = format!(
        "DELETE FROM blobs WHERE hash IN (SELECT hash FROM run_blobs WHERE run_id IN {these})
             AND NOT EXISTS (SELECT 1 FROM run_blobs WHERE hash = blobs.hash AND run_id NOT IN {these});
         DELETE FROM run_blobs WHERE run_id IN {these};
         DELETE FROM journal WHERE run_id IN {these};
         DELETE FROM run_search WHERE rowid IN (SELECT run_id FROM run_text WHERE run_id IN {these});
         DELETE FROM run_text WHERE run_id IN {these};
         DELETE FROM runs WHERE run_id IN {these}"
    );
    sqlx::query(AssertSqlSafe(statements)).bind(id_list(expired.iter().copied())).execute(connection).await?;
    Ok(expired.len() as u64)
}

async fn trigger_misses(
    connection: &mut SqliteConnection,
    workflow: WorkflowId,
    before: Timestamp,
    limit: u32,
) -> Result<u64> {
    let query = sqlx::query(
        "DELETE FROM trigger_misses WHERE workflow_id = ?1 AND miss_id IN (
             SELECT miss_id FROM trigger_misses WHERE workflow_id = ?1 AND miss_id < ?2 LIMIT ?3)",
    );
    Ok(query.bind(workflow.0).bind(RunId::earliest_at(before).0).bind(limit).execute(connection).await?.rows_affected())
}

/// A period goes once all of it is past.
async fn totals(connection: &mut SqliteConnection, workflow: WorkflowId, before: Timestamp, limit: u32) -> Result<u64> {
    let mut removed = 0;
    for grain in GRAINS {
        let query = sqlx::query(
            "DELETE FROM run_totals WHERE workflow_id = ?1 AND grain = ?2 AND period_start IN (
                 SELECT period_start FROM run_totals WHERE workflow_id = ?1 AND grain = ?2 AND period_start <= ?3 - ?2
                 LIMIT ?4)",
        );
        let query = query.bind(workflow.0).bind(grain).bind(before.as_microsecond()).bind(limit);
        removed += query.execute(&mut *connection).await?.rows_affected();
    }
    Ok(removed)
}

/// An operation can have many outcomes, so they go first, a batch at a time.
async fn operations(connection: &mut SqliteConnection, before: Timestamp, limit: u32) -> Result<u64> {
    let query = sqlx::query(
        "DELETE FROM operation_runs WHERE (operation_id, run_id) IN (
             SELECT operation_id, run_id FROM operations CROSS JOIN operation_runs USING (operation_id)
             WHERE ended_at < ?1 LIMIT ?2);
         DELETE FROM operations
         WHERE ended_at < ?1 AND NOT EXISTS (SELECT 1 FROM operation_runs WHERE operation_id = operations.operation_id)",
    );
    Ok(query.bind(before.as_microsecond()).bind(limit).execute(connection).await?.rows_affected())
}

async fn drafts(connection: &mut SqliteConnection, before: Timestamp, limit: u32) -> Result<u64> {
    let query = sqlx::query(
        "DELETE FROM versions WHERE version_id IN (
             SELECT version_id FROM versions AS draft
             WHERE number IS NULL AND created_at < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE version_id = draft.version_id)
             LIMIT ?)",
    );
    Ok(query.bind(before.as_microsecond()).bind(limit).execute(connection).await?.rows_affected())
}
