//! What the monitor keeps up to date in each group commit, with a few statements however large the batch.

use std::time::Duration;

use sqlx::{AssertSqlSafe, SqliteConnection};

use super::{id_list, search};
use crate::window::GRAINS;
use crate::{Durations, Result, RunId, RunWrite, UnrecordedKey};

/// Sees every accepted write of a batch, inside its transaction, after the run tables have been written.
pub async fn record(connection: &mut SqliteConnection, writes: &[&RunWrite]) -> Result<()> {
    count_ended(connection, writes).await?;
    mark_children_of_failures(connection, writes).await?;
    search::index(connection, writes).await
}

async fn count_ended(connection: &mut SqliteConnection, writes: &[&RunWrite]) -> Result<()> {
    let ended: Vec<i64> = writes.iter().filter(|write| write.ending().is_some()).map(|write| write.run.0).collect();
    if ended.is_empty() {
        return Ok(());
    }
    let minute = GRAINS[0];
    let by_minute = format!(
        "SELECT workflow_id, started_at / {minute} * {minute} AS minute, version_id, status,
                iif(is_test, 'test', 'stored') AS kind, failed_action, error_code,
                count(*), total(max(0, ended_at - started_at)), max(max(0, ended_at - started_at)), max(run_id)
         FROM runs WHERE run_id IN (SELECT value FROM json_each(?))
         GROUP BY workflow_id, minute, version_id, status, kind, failed_action, error_code"
    );
    sqlx::query(add_to_totals(&by_minute)).bind(id_list(ended)).execute(connection).await?;
    Ok(())
}

pub async fn count_unrecorded(connection: &mut SqliteConnection, key: &UnrecordedKey, runs: Durations) -> Result<()> {
    let microseconds = |duration: Duration| i64::try_from(duration.as_micros()).unwrap_or(i64::MAX);
    sqlx::query(add_to_totals("SELECT ?, ?, ?, ?, 'unrecorded', ?, ?, ?, ?, ?, ?"))
        .bind(key.workflow.0)
        .bind(key.started_at.as_microsecond())
        .bind(key.version.0)
        .bind(key.status.as_str())
        .bind(&key.failed_action)
        .bind(&key.error_code)
        .bind(runs.runs.cast_signed())
        .bind(microseconds(runs.total))
        .bind(microseconds(runs.longest))
        .bind(RunId::earliest_at(key.started_at).0)
        .execute(connection)
        .await?;
    Ok(())
}

/// `counts` selects the columns that `counts` has below.
fn add_to_totals(counts: &str) -> AssertSqlSafe<String> {
    let grains = GRAINS.map(|grain| format!("({grain})")).join(", ");
    AssertSqlSafe(format!(
        "WITH counts (workflow_id, started_at, version_id, status, kind, failed_action, error_code,
                      runs, total_duration, max_duration, last_run_id) AS ({counts}),
              grains (grain) AS (VALUES {grains})
         INSERT INTO run_totals
         SELECT workflow_id, grain, started_at / grain * grain, version_id, status, kind,
                coalesce(failed_action, ''), coalesce(error_code, ''), runs, total_duration, max_duration, last_run_id
         FROM counts CROSS JOIN grains WHERE true
         ON CONFLICT DO UPDATE
         SET runs = runs + excluded.runs, total_duration = total_duration + excluded.total_duration,
             max_duration = max(max_duration, excluded.max_duration), last_run_id = max(last_run_id, excluded.last_run_id)"
    ))
}

/// A child that is still open is marked too: it may answer with an error first, and fail afterwards.
async fn mark_children_of_failures(connection: &mut SqliteConnection, writes: &[&RunWrite]) -> Result<()> {
    let failed = writes.iter().filter(|write| write.ending().is_some_and(|ending| ending.status.is_failure()));
    let failed: Vec<i64> = failed.map(|write| write.run.0).collect();
    if failed.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "UPDATE runs SET failed_caller = 1 WHERE run_id IN (
             SELECT child.run_id FROM runs AS caller CROSS JOIN runs AS child ON child.caller_run_id = caller.run_id
             WHERE caller.run_id IN (SELECT value FROM json_each(?))
               AND child.caller_action = caller.failed_action AND child.status <> 'Succeeded')",
    )
    .bind(id_list(failed))
    .execute(connection)
    .await?;
    Ok(())
}
