use std::cmp::Reverse;
use std::collections::HashMap;

use async_trait::async_trait;
use sqlx::Row;
use wdl::Status;

use super::many_rows::insert;
use super::runs::{SELECT_RUNS, run_from};
use super::{DbRow, SqlStore, Write, query, query_as, scalar, status, storable, time, time_if_any};
use crate::{Change, Cursor, HistoryEntry, HistoryQuery, Miss, Result, RunId, TriggerWrite, Triggers, WorkflowId};
use crate::{Refusal, RefusalKey, Refusals};

#[async_trait]
impl Triggers for SqlStore {
    async fn trigger_cursor(&self, workflow: WorkflowId, trigger: &str) -> Result<Option<Cursor>> {
        let statement = query_as("SELECT revision, state FROM trigger_cursors WHERE workflow_id = $1 AND trigger = $2");
        let row = statement.bind(workflow.0).bind(trigger).fetch_optional(&self.readers).await?;
        Ok(row.map(|(revision, state)| Cursor { revision, state }))
    }

    async fn triggers_with_cursors(&self) -> Result<Vec<(WorkflowId, String)>> {
        let rows = query_as("SELECT workflow_id, trigger FROM trigger_cursors").fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(workflow, trigger)| (WorkflowId(workflow), trigger)).collect())
    }

    async fn remove_cursor(&self, workflow: WorkflowId, trigger: &str, revision: i64) -> Result<()> {
        let mut write = self.writer.begin().await?;
        let statement = query("DELETE FROM trigger_cursors WHERE workflow_id = $1 AND trigger = $2 AND revision = $3");
        statement.bind(workflow.0).bind(trigger).bind(revision).execute(write.db()).await?;
        write.commit().await
    }

    async fn open_run_count(&self, workflow: WorkflowId) -> Result<u32> {
        let statement = scalar::<i64>("SELECT count(*) FROM open_runs WHERE workflow_id = $1").bind(workflow.0);
        Ok(statement.fetch_one(&self.readers).await? as u32)
    }

    async fn due_run_count(&self, workflow: WorkflowId) -> Result<u32> {
        let statement = scalar::<i64>("SELECT count(*) FROM open_runs WHERE workflow_id = $1 AND wake_at <= $2");
        Ok(statement.bind(workflow.0).bind(super::now()).fetch_one(&self.readers).await? as u32)
    }

    async fn add_refusals(&self, refusals: HashMap<RefusalKey, Refusals>) -> Result<()> {
        let mut write = self.writer.begin().await?;
        for (key, mut kept) in refusals {
            let take =
                query("DELETE FROM trigger_refusals WHERE workflow_id = $1 AND trigger = $2 AND code = $3 RETURNING *");
            for row in take.bind(key.workflow.0).bind(&key.trigger).bind(&key.code).fetch_all(write.db()).await? {
                kept.add(refusal_from(&row)?);
            }
            let head = "INSERT INTO trigger_refusals (workflow_id, trigger, code, refusal_id, status, reason, calls, first_at) ";
            insert(&mut write, head, kept.0.make_contiguous(), |row, refusal| {
                row.push_bind(key.workflow.0).push_bind(&key.trigger).push_bind(&key.code).push_bind(refusal.id.0);
                row.push_bind(refusal.status.as_str()).push_bind(storable(&refusal.reason));
                row.push_bind(refusal.calls as i64).push_bind(refusal.first_at.as_microsecond());
            })
            .await?;
        }
        write.commit_noting(Change::Triggers).await
    }

    async fn trigger_history(&self, wanted: &HistoryQuery<'_>) -> Result<Vec<HistoryEntry>> {
        let fired = format!(
            "{select_runs} WHERE runs.workflow_id = $1 AND runs.trigger = $2 AND runs.run_id >= $3 AND runs.run_id < $4
             AND NOT runs.is_test ORDER BY runs.run_id DESC LIMIT $5",
            select_runs = *SELECT_RUNS
        );
        let select = |sql: String| {
            let select = query(sql).bind(wanted.workflow.0).bind(wanted.trigger);
            select.bind(wanted.ids.start.0).bind(wanted.ids.end.0).bind(i64::from(wanted.limit))
        };
        let unfired = |table: &str, id: &str| {
            let sql = format!(
                "SELECT * FROM {table} WHERE workflow_id = $1 AND trigger = $2 AND {id} >= $3 AND {id} < $4
                 AND ($6 IS NULL OR status = $6) ORDER BY {id} DESC LIMIT $5"
            );
            select(sql).bind(wanted.status.map(Status::as_str)).fetch_all(&self.readers)
        };
        let mut entries = Vec::new();
        for row in unfired("trigger_misses", "miss_id").await? {
            entries.push(HistoryEntry::Missed(miss_from(&row)?));
        }
        if wanted.with_refusals {
            for row in unfired("trigger_refusals", "refusal_id").await? {
                entries.push(HistoryEntry::Refused(refusal_from(&row)?));
            }
        }
        if wanted.status.is_none_or(|status| status == Status::Succeeded) {
            for row in select(fired).fetch_all(&self.readers).await? {
                entries.push(HistoryEntry::Fired(run_from(&row)?.into()));
            }
        }
        entries.sort_by_key(|entry| Reverse(entry.id()));
        entries.truncate(wanted.limit as usize);
        Ok(entries)
    }
}

fn refusal_from(row: &DbRow) -> Result<Refusal> {
    Ok(Refusal {
        id: RunId(row.try_get("refusal_id")?),
        status: status(row.try_get("status")?)?,
        code: row.try_get("code")?,
        reason: row.try_get("reason")?,
        calls: row.try_get::<i64, _>("calls")?.unsigned_abs(),
        first_at: time(row.try_get("first_at")?)?,
    })
}

fn miss_from(row: &DbRow) -> Result<Miss> {
    Ok(Miss {
        id: RunId(row.try_get("miss_id")?),
        status: status(row.try_get("status")?)?,
        code: row.try_get("code")?,
        reason: row.try_get("reason")?,
        scheduled_at: time_if_any(row.try_get("scheduled_at")?)?,
    })
}

/// False, having written nothing, when the cursor has moved.
pub async fn apply(write: &mut Write, change: &TriggerWrite) -> Result<bool> {
    if let Some(cursor) = &change.cursor {
        let advanced = query(
            "INSERT INTO trigger_cursors (workflow_id, trigger, revision, state) VALUES ($1, $2, $3, $4)
             ON CONFLICT (workflow_id, trigger) DO UPDATE SET revision = $3, state = $4
             WHERE trigger_cursors.revision = $3 - 1",
        )
        .bind(change.workflow.0)
        .bind(&change.trigger)
        .bind(cursor.revision)
        .bind(&cursor.state)
        .execute(write.db())
        .await?;
        if advanced.rows_affected() == 0 {
            return Ok(false);
        }
    }
    let head = "INSERT INTO trigger_misses (workflow_id, miss_id, trigger, status, code, reason, scheduled_at) ";
    insert(write, head, &change.misses, |row, miss| {
        row.push_bind(change.workflow.0)
            .push_bind(miss.id.0)
            .push_bind(&change.trigger)
            .push_bind(miss.status.as_str());
        row.push_bind(storable(&miss.code)).push_bind(storable(&miss.reason));
        row.push_bind(miss.scheduled_at.map(|at| at.as_microsecond()));
    })
    .await?;
    write.note(Change::Triggers);
    Ok(true)
}
