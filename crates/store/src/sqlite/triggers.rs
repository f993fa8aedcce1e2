use async_trait::async_trait;
use sqlx::SqliteConnection;

use super::SqliteStore;
use super::bulk_insert::insert;
use crate::{Cursor, Result, TriggerWrite, Triggers, WorkflowId};

#[async_trait]
impl Triggers for SqliteStore {
    async fn trigger_cursor(&self, workflow: WorkflowId, trigger: &str) -> Result<Option<Cursor>> {
        let query = sqlx::query_as("SELECT revision, state FROM trigger_cursors WHERE workflow_id = ? AND trigger = ?");
        let row = query.bind(workflow.0).bind(trigger).fetch_optional(&self.readers).await?;
        Ok(row.map(|(revision, state)| Cursor { revision, state }))
    }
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
