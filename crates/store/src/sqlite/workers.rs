use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use sqlx::SqliteConnection;

use super::{SqliteStore, begin, now, time};
use crate::{Claim, Fence, Result, RunId, VersionId, WorkerId, Workers};

#[async_trait]
impl Workers for SqliteStore {
    async fn register_worker(&self, name: &str, lease: Duration) -> Result<WorkerId> {
        let query = sqlx::query("INSERT INTO workers (name, lease_until) VALUES (?, ?)").bind(name).bind(end_of(lease));
        Ok(WorkerId(query.execute(&mut *self.writer().await).await?.last_insert_rowid()))
    }

    async fn heartbeat(&self, worker: WorkerId, lease: Duration) -> Result<bool> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        let renewal = sqlx::query("UPDATE workers SET lease_until = ? WHERE worker_id = ?").bind(end_of(lease));
        let renewed = renewal.bind(worker.0).execute(&mut *transaction).await?.rows_affected() > 0;
        let lapsed = sqlx::query("DELETE FROM workers WHERE lease_until < ? AND worker_id <> ?").bind(now());
        if lapsed.bind(worker.0).execute(&mut *transaction).await?.rows_affected() > 0 {
            release_orphans(&mut transaction).await?;
        }
        transaction.commit().await?;
        Ok(renewed)
    }

    async fn retire_worker(&self, worker: WorkerId) -> Result<()> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        sqlx::query("DELETE FROM workers WHERE worker_id = ?").bind(worker.0).execute(&mut *transaction).await?;
        release_orphans(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }

    async fn next_wake(&self) -> Result<Option<Timestamp>> {
        let query = sqlx::query_scalar("SELECT min(wake_at) FROM open_runs WHERE wake_at IS NOT NULL");
        let earliest: Option<i64> = query.fetch_one(&self.readers).await?;
        earliest.map(time).transpose()
    }

    async fn claim(&self, worker: WorkerId, limit: usize) -> Result<Vec<Claim>> {
        let mut rows: Vec<(i64, i64, i64)> = sqlx::query_as(
            "UPDATE open_runs SET worker_id = ?1, fence = fence + 1, wake_at = NULL, waiting_for = NULL
             WHERE run_id IN (SELECT run_id FROM open_runs WHERE wake_at <= ?2 ORDER BY wake_at LIMIT ?3)
               AND EXISTS (SELECT 1 FROM workers WHERE worker_id = ?1)
             RETURNING run_id, (SELECT version_id FROM runs WHERE runs.run_id = open_runs.run_id), fence",
        )
        .bind(worker.0)
        .bind(now())
        .bind(i64::try_from(limit).unwrap_or(i64::MAX))
        .fetch_all(&mut *self.writer().await)
        .await?;
        rows.sort_unstable();
        let claim = |(run, version, fence)| Claim { run: RunId(run), version: VersionId(version), fence: Fence(fence) };
        Ok(rows.into_iter().map(claim).collect())
    }
}

pub async fn retire_all(connection: &mut SqliteConnection) -> Result<()> {
    let mut transaction = begin(connection).await?;
    if sqlx::query("DELETE FROM workers").execute(&mut *transaction).await?.rows_affected() > 0 {
        release_orphans(&mut transaction).await?;
    }
    Ok(transaction.commit().await?)
}

async fn release_orphans(connection: &mut SqliteConnection) -> Result<()> {
    sqlx::query(
        "UPDATE open_runs SET worker_id = NULL, wake_at = ?
         WHERE worker_id IS NOT NULL AND worker_id NOT IN (SELECT worker_id FROM workers)",
    )
    .bind(now())
    .execute(connection)
    .await?;
    Ok(())
}

fn end_of(lease: Duration) -> i64 {
    now().saturating_add(i64::try_from(lease.as_micros()).unwrap_or(i64::MAX))
}
