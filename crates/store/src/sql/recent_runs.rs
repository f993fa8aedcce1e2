//! Each workflow's last run and failures. Four statements serve them all, and none reads the runs that succeeded.

use std::collections::HashMap;

use super::matching::NEEDS_ATTENTION;
use super::{SqlStore, THEN_JOIN, by_index, query_as, status};
use crate::window::GRAINS;
use crate::{LastRun, RecentRuns, Result, RunId, Window, WorkflowId};

const KNOWN: &str = "(SELECT workflow_id FROM workflows) AS known";

pub async fn recent_runs(store: &SqlStore, window: Window) -> Result<HashMap<WorkflowId, RecentRuns>> {
    let (stored, unrecorded, ended, needy) =
        tokio::try_join!(last_stored(store), last_unrecorded(store), ended(store, window), needing_attention(store))?;
    let mut recent_runs: HashMap<WorkflowId, RecentRuns> = HashMap::new();
    for (rows, is_stored) in [(unrecorded, false), (stored, true)] {
        for (workflow, run, text) in rows {
            let (run, status) = (RunId(run), status(&text)?);
            let found = LastRun { id: is_stored.then_some(run), status, started_at: run.time() };
            // Runs without history are timed only to the minute. Of one minute's, a failure is the one to show.
            let rank = |run: &LastRun| (run.started_at, run.status.is_failure());
            let last = &mut recent_runs.entry(WorkflowId(workflow)).or_default().last_run;
            *last = last.take().into_iter().chain([found]).max_by_key(rank);
        }
    }
    for (workflow, ended, failed) in ended {
        let recent = recent_runs.entry(WorkflowId(workflow)).or_default();
        (recent.ended, recent.failed) = (ended as u64, failed as u64);
    }
    for (workflow, runs) in needy {
        recent_runs.entry(WorkflowId(workflow)).or_default().attention = runs as u64;
    }
    Ok(recent_runs)
}

async fn last_stored(store: &SqlStore) -> Result<Vec<(i64, i64, String)>> {
    // Given an equality, PostgreSQL may walk all runs by id to find the last of a workflow that seldom runs.
    let statement = query_as(format!(
        "SELECT known.workflow_id, runs.run_id, runs.status FROM {KNOWN} {THEN_JOIN} runs ON runs.run_id = (
             SELECT own.run_id FROM runs AS own {}
             WHERE own.workflow_id BETWEEN known.workflow_id AND known.workflow_id AND NOT own.is_test
             ORDER BY own.workflow_id DESC, own.run_id DESC LIMIT 1)",
        by_index("runs_by_workflow")
    ));
    Ok(statement.fetch_all(&store.readers).await?)
}

/// The runs without history in each workflow's latest minute.
async fn last_unrecorded(store: &SqlStore) -> Result<Vec<(i64, i64, String)>> {
    let statement = query_as(format!(
        "WITH latest AS MATERIALIZED (
             SELECT workflow_id, (
                 SELECT period_start FROM run_totals
                 WHERE workflow_id = known.workflow_id AND grain = $1 AND kind <> 'test'
                 ORDER BY period_start DESC LIMIT 1) AS period_start
             FROM {KNOWN})
         SELECT workflow_id, last_run_id, status FROM latest {THEN_JOIN} run_totals USING (workflow_id, period_start)
         WHERE grain = $1 AND kind = 'unrecorded'"
    ));
    Ok(statement.bind(GRAINS[0]).fetch_all(&store.readers).await?)
}

async fn ended(store: &SqlStore, window: Window) -> Result<Vec<(i64, i64, i64)>> {
    let statement = query_as(format!(
        "SELECT workflow_id, CAST(sum(runs) AS BIGINT),
                CAST(sum(CASE WHEN status IN ('Failed', 'TimedOut') THEN runs ELSE 0 END) AS BIGINT)
         FROM {KNOWN} {THEN_JOIN} run_totals USING (workflow_id)
         WHERE kind <> 'test' AND grain = $1 AND period_start >= $2 AND period_start < $3 GROUP BY workflow_id"
    ));
    Ok(statement.bind(window.grain()).bind(window.start).bind(window.end).fetch_all(&store.readers).await?)
}

async fn needing_attention(store: &SqlStore) -> Result<Vec<(i64, i64)>> {
    let index = by_index("runs_needing_attention");
    let statement = format!("SELECT workflow_id, count(*) FROM runs {index} WHERE {NEEDS_ATTENTION} GROUP BY 1");
    Ok(query_as(statement).fetch_all(&store.readers).await?)
}
