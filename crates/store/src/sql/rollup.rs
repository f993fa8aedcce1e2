//! What the monitor keeps up to date in each group commit, with a few statements however large the batch.

use super::{AMONG_IDS, GREATEST, THEN_JOIN, Write, id_list, microseconds, query, storable, storable_code};
use crate::window::GRAINS;
use crate::{Durations, Result, RunId, RunWrite, UnrecordedKey};

/// Adds to the totals the ended runs whose ids are bound.
pub fn counting() -> String {
    let (minute, duration) = (GRAINS[0], format!("{GREATEST}(0, ended_at - started_at)"));
    let by_minute = format!(
        "SELECT workflow_id, started_at / {minute} * {minute} AS minute, version_id, status,
                CASE WHEN is_test THEN 'test' ELSE 'stored' END AS kind, failed_action, error_code,
                count(*), sum(CAST({duration} AS DOUBLE PRECISION)), max({duration}), max(run_id)
         FROM runs WHERE run_id {AMONG_IDS}
         GROUP BY workflow_id, minute, version_id, status, kind, failed_action, error_code"
    );
    add_to_totals(&by_minute)
}

pub async fn count_unrecorded(write: &mut Write, key: &UnrecordedKey, runs: Durations) -> Result<()> {
    query(add_to_totals("SELECT $1, $2, $3, $4, 'unrecorded', $5, $6, $7, $8, $9, $10"))
        .bind(key.workflow.0)
        .bind(key.started_at.as_microsecond())
        .bind(key.version.0)
        .bind(key.status.as_str())
        .bind(key.failed_action.as_deref().map(storable))
        .bind(key.error_code.as_deref().map(storable_code))
        .bind(runs.runs.cast_signed())
        .bind(microseconds(runs.total))
        .bind(microseconds(runs.longest))
        .bind(RunId::earliest_at(key.started_at).0)
        .execute(write.db())
        .await?;
    Ok(())
}

/// `counts` selects the columns that `counts` has below.
fn add_to_totals(counts: &str) -> String {
    let grains = GRAINS.map(|grain| format!("({grain})")).join(", ");
    format!(
        "WITH counts (workflow_id, started_at, version_id, status, kind, failed_action, error_code,
                      runs, total_duration, max_duration, last_run_id) AS ({counts}),
              grains (grain) AS (VALUES {grains})
         INSERT INTO run_totals AS known
         SELECT workflow_id, grain, started_at / grain * grain, version_id, status, kind,
                coalesce(failed_action, ''), coalesce(error_code, ''),
                sum(runs), sum(total_duration), max(max_duration), max(last_run_id)
         FROM counts CROSS JOIN grains GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
         ON CONFLICT (workflow_id, grain, period_start, version_id, status, kind, failed_action, error_code) DO UPDATE
         SET runs = known.runs + excluded.runs, total_duration = known.total_duration + excluded.total_duration,
             max_duration = {GREATEST}(known.max_duration, excluded.max_duration),
             last_run_id = {GREATEST}(known.last_run_id, excluded.last_run_id)"
    )
}

/// A child that is still open is marked too: it may answer with an error first, and fail afterwards.
pub async fn mark_children_of_failures(write: &mut Write, runs: &[&RunWrite]) -> Result<()> {
    let failed = runs.iter().filter(|run| run.ending().is_some_and(|ending| ending.status.is_failure()));
    let failed: Vec<i64> = failed.map(|run| run.run.0).collect();
    if failed.is_empty() {
        return Ok(());
    }
    query(format!(
        "UPDATE runs SET failed_caller = true WHERE run_id IN (
             SELECT child.run_id FROM runs AS caller {THEN_JOIN} runs AS child ON child.caller_run_id = caller.run_id
             WHERE caller.run_id {AMONG_IDS}
               AND child.caller_action = caller.failed_action AND child.status <> 'Succeeded')"
    ))
    .bind(id_list(failed))
    .execute(write.db())
    .await?;
    Ok(())
}
