use std::cmp::Reverse;

use async_trait::async_trait;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Row, SqliteConnection};
use wdl::Status;

use super::bulk_insert::insert;
use super::runs::{SELECT_RUNS, run_from};
use super::{SqliteStore, status, time};
use crate::{Cursor, HistoryEntry, HistoryQuery, Miss, Result, RunId, TriggerWrite, Triggers, WorkflowId};

#[async_trait]
impl Triggers for SqliteStore {
    async fn trigger_cursor(&self, workflow: WorkflowId, trigger: &str) -> Result<Option<Cursor>> {
        let query = sqlx::query_as("SELECT revision, state FROM trigger_cursors WHERE workflow_id = ? AND trigger = ?");
        let row = query.bind(workflow.0).bind(trigger).fetch_optional(&self.readers).await?;
        Ok(row.map(|(revision, state)| Cursor { revision, state }))
    }

    async fn triggers_with_cursors(&self) -> Result<Vec<(WorkflowId, String)>> {
        let rows = sqlx::query_as("SELECT workflow_id, trigger FROM trigger_cursors").fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(workflow, trigger)| (WorkflowId(workflow), trigger)).collect())
    }

    async fn remove_cursor(&self, workflow: WorkflowId, trigger: &str, revision: i64) -> Result<()> {
        let query = sqlx::query("DELETE FROM trigger_cursors WHERE workflow_id = ? AND trigger = ? AND revision = ?");
        query.bind(workflow.0).bind(trigger).bind(revision).execute(&mut *self.writer().await).await?;
        Ok(())
    }

    async fn open_run_count(&self, workflow: WorkflowId) -> Result<u32> {
        let query = sqlx::query_scalar("SELECT count(*) FROM open_runs WHERE workflow_id = ?").bind(workflow.0);
        Ok(query.fetch_one(&self.readers).await?)
    }

    async fn trigger_history(&self, query: &HistoryQuery<'_>) -> Result<Vec<HistoryEntry>> {
        let fired = format!(
            "{SELECT_RUNS} WHERE runs.workflow_id = ?1 AND runs.trigger = ?2 AND runs.run_id >= ?3 AND runs.run_id < ?4
             AND NOT runs.is_test ORDER BY runs.run_id DESC LIMIT ?5"
        );
        let missed =
            "SELECT * FROM trigger_misses WHERE workflow_id = ?1 AND trigger = ?2 AND miss_id >= ?3 AND miss_id < ?4
             AND (?6 IS NULL OR status = ?6) ORDER BY miss_id DESC LIMIT ?5";
        let select = |sql: String| {
            let select = sqlx::query(AssertSqlSafe(sql)).bind(query.workflow.0).bind(query.trigger);
            select.bind(query.ids.start.0).bind(query.ids.end.0).bind(query.limit)
        };
        let mut entries = Vec::new();
        for row in select(missed.into()).bind(query.status.map(Status::as_str)).fetch_all(&self.readers).await? {
            entries.push(HistoryEntry::Missed(miss_from(&row)?));
        }
        if query.status.is_none_or(|status| status == Status::Succeeded) {
            for row in select(fired).fetch_all(&self.readers).await? {
                entries.push(HistoryEntry::Fired(run_from(&row)?.into()));
            }
        }
        entries.sort_by_key(|entry| Reverse(entry.id()));
        entries.truncate(query.limit as usize);
        Ok(entries)
    }
}

fn miss_from(row: &SqliteRow) -> Result<Miss> {
    Ok(Miss {
        id: RunId(row.try_get("miss_id")?),
        status: status(row.try_get("status")?)?,
        code: row.try_get("code")?,
        reason: row.try_get("reason")?,
        scheduled_at: row.try_get::<Option<i64>, _>("scheduled_at")?.map(time).transpose()?,
    })
}

/// False, having written nothing, when the cursor has moved.
pub async fn apply(connection: &mut SqliteConnection, write: &TriggerWrite) -> Result<bool> {
    if let Some(cursor) = &write.cursor {
        let advanced = sqlx::query(
            "INSERT INTO trigger_cursors (workflow_id, trigger, revision, state) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET revision = ?3, state = ?4 WHERE revision = ?3 - 1",
        )
        .bind(write.workflow.0)
        .bind(&write.trigger)
        .bind(cursor.revision)
        .bind(&cursor.state)
        .execute(&mut *connection)
        .await?;
        if advanced.rows_affected() == 0 {
            return Ok(false);
        }
    }
    let head = "INSERT INTO trigger_misses (workflow_id, miss_id, trigger, status, code, reason, scheduled_at) ";
    insert(connection, head, &write.misses, |row, miss| {
        row.push_bind(write.workflow.0).push_bind(miss.id.0).push_bind(&write.trigger).push_bind(miss.status.as_str());
        row.push_bind(&miss.code).push_bind(&miss.reason).push_bind(miss.scheduled_at.map(|at| at.as_microsecond()));
    })
    .await?;
    Ok(true)
}
