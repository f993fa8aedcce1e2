//! Which of the runs that are due a worker takes.

use jiff::Timestamp;

use super::workers::{ACTIVE, WORKING};
use super::{AMONG_IDS, SqlStore, Write, id_list, microseconds, now, query_as, scalar, tickets, time_if_any};
use crate::{Claim, Claimant, Fence, Result, RunId, VersionId, WorkflowId};

/// Reads `$1`, the worker; `$2`, the time; `$3` and `$4`, the partition. An id's low bits name a worker, and are dropped.
const READY: &str = "wake_at <= $2 AND home IS NULL AND run_id / 1024 % $4 = $3";
const DUE_AT_HOME: &str = "home = $1 AND wake_at <= $2";
/// Such a run only has to end, so it needn't wait for its workflow's share.
const CANCELLED: &str = "SELECT run_id FROM signals JOIN open_runs USING (run_id)
                         WHERE cascades AND wake_at IS NOT NULL AND home IS NULL";
const MOST_CANCELLED: usize = 64;
const TAKE: &str = "UPDATE open_runs SET worker_id = $1, fence = fence + 1, wake_at = NULL, waiting_for = NULL";
const CLAIMS: &str = "RETURNING run_id, (SELECT version_id FROM runs WHERE runs.run_id = open_runs.run_id), fence,
                                home IS NOT NULL, crashes, workflow_id";

type ClaimRow = (i64, i64, i64, bool, i64, i64);

pub async fn next_wake(store: &SqlStore, claimant: &Claimant<'_>) -> Result<Option<Timestamp>> {
    let (anyones, own, gates): (Option<i64>, Option<i64>, Option<i64>) = query_as(
        "SELECT (SELECT wake_at FROM open_runs WHERE wake_at IS NOT NULL AND home IS NULL ORDER BY wake_at LIMIT 1),
                (SELECT min(wake_at) FROM open_runs WHERE home = $1),
                (SELECT min(due_at) FROM gates)",
    )
    .bind(claimant.worker.0)
    .fetch_one(&store.readers)
    .await?;
    let anyones = if claimant.except.is_empty() { anyones } else { next_wake_of_others(store, claimant).await? };
    time_if_any([anyones.filter(|_| claimant.room > 0), own, gates].into_iter().flatten().min())
}

/// It goes workflow by workflow, so as not to read through the backlog of those that are left out.
async fn next_wake_of_others(store: &SqlStore, claimant: &Claimant<'_>) -> Result<Option<i64>> {
    let select = scalar(format!(
        "SELECT CASE WHEN EXISTS ({CANCELLED}) THEN 0
                ELSE min((SELECT wake_at FROM open_runs WHERE open_runs.workflow_id = workflows.workflow_id
                          AND wake_at IS NOT NULL AND home IS NULL ORDER BY wake_at LIMIT 1)) END
         FROM workflows WHERE NOT (workflow_id {AMONG_IDS})"
    ));
    Ok(select.bind(id_list(claimant.except.iter().map(|workflow| workflow.0))).fetch_one(&store.readers).await?)
}

pub async fn claim(store: &SqlStore, claimant: &Claimant<'_>) -> Result<Vec<Claim>> {
    let mut write = store.writer.begin().await?;
    // Every worker comes here when a run is due, and writes wait meanwhile. So one query says which steps are needed.
    let is_among = |workers: &str| format!("EXISTS (SELECT 1 FROM workers WHERE worker_id = $1 AND {workers})");
    let standing = query_as(format!(
        "SELECT {}, {}, (SELECT count(*) FROM workers WHERE {ACTIVE}),
                EXISTS (SELECT 1 FROM gates WHERE due_at <= $2), EXISTS (SELECT 1 FROM open_runs WHERE {DUE_AT_HOME})",
        is_among(WORKING),
        is_among(ACTIVE),
    ));
    let (is_working, is_active, workers, has_due_gates, has_own): (bool, bool, i64, bool, bool) =
        standing.bind(claimant.worker.0).bind(now()).fetch_one(write.db()).await?;
    if !is_working {
        return Ok(Vec::new());
    }
    if has_due_gates {
        let due: Vec<i64> =
            scalar("SELECT gate_id FROM gates WHERE due_at <= $1").bind(now()).fetch_all(write.db()).await?;
        tickets::grant_at(&mut write, due).await?;
    }

    let mut rows: Vec<ClaimRow> = Vec::new();
    if has_own || has_due_gates {
        let own = query_as(format!("{TAKE} WHERE {DUE_AT_HOME} {CLAIMS}"));
        rows = own.bind(claimant.worker.0).bind(now()).fetch_all(write.db()).await?;
    }
    if is_active && !claimant.except.is_empty() {
        let cancelled =
            query_as::<ClaimRow>(format!("{TAKE} WHERE run_id IN ({CANCELLED} LIMIT {MOST_CANCELLED}) {CLAIMS}"));
        rows.extend(cancelled.bind(claimant.worker.0).fetch_all(write.db()).await?);
    }
    let share = if is_active { share(&mut write, claimant, workers).await? } else { 0 };
    if share > 0 {
        rows.extend(take_evenly(&mut write, claimant, share).await?);
    }
    if has_due_gates || !rows.is_empty() {
        write.commit().await?;
    }
    rows.sort_unstable();
    let claim = |(run, version, fence, is_home, crashes, workflow): ClaimRow| Claim {
        run: RunId(run),
        workflow: WorkflowId(workflow),
        version: VersionId(version),
        fence: Fence(fence),
        is_home,
        crashes: crashes as u32,
    };
    Ok(rows.into_iter().map(claim).collect())
}

/// As many as bring the worker up to the average, once all that are due have been taken.
async fn share(write: &mut Write, claimant: &Claimant<'_>, workers: i64) -> Result<i64> {
    let room = claimant.room as i64;
    if workers == 1 || room == 0 {
        return Ok(room);
    }
    let (due, oldest, held, own): (i64, Option<i64>, i64, i64) = query_as(format!(
        "SELECT count(*), min(wake_at),
                (SELECT count(*) FROM open_runs WHERE worker_id IN (SELECT worker_id FROM workers WHERE {ACTIVE})),
                (SELECT count(*) FROM open_runs WHERE worker_id = $1)
         FROM (SELECT wake_at FROM open_runs WHERE wake_at <= $2 AND home IS NULL ORDER BY wake_at LIMIT $3) AS due"
    ))
    .bind(claimant.worker.0)
    .bind(now())
    .bind(room * workers)
    .fetch_one(write.db())
    .await?;
    let is_overdue = oldest.is_some_and(|oldest| oldest + microseconds(claimant.patience) <= now());
    Ok(if is_overdue { room } else { room.min(due).min((due + held + workers - 1) / workers - own) })
}

/// Workflows of which the worker holds the fewest runs come first, so that a flood of one starves no other.
async fn take_evenly(write: &mut Write, claimant: &Claimant<'_>, mut room: i64) -> Result<Vec<ClaimRow>> {
    let (worker, now) = (claimant.worker.0, now());
    let (partition, partitions) = (i64::from(claimant.partition.0), i64::from(claimant.partition.1));
    let own = "FROM open_runs WHERE open_runs.workflow_id = workflows.workflow_id";
    let ready = scalar(format!(
        "SELECT workflow_id FROM workflows WHERE (SELECT wake_at {own} AND {READY} ORDER BY wake_at LIMIT 1) IS NOT NULL
         ORDER BY (SELECT count(*) {own} AND worker_id = $1), random() LIMIT $5"
    ));
    let ready = ready.bind(worker).bind(now).bind(partition).bind(partitions).bind(room + claimant.except.len() as i64);
    let mut ready: Vec<i64> = ready.fetch_all(write.db()).await?;
    ready.retain(|workflow| !claimant.except.contains(&WorkflowId(*workflow)));
    ready.truncate(room as usize);

    let mut rows = Vec::new();
    for (left, workflow) in (1..=ready.len() as i64).rev().zip(ready) {
        let take = query_as(format!(
            "{TAKE} WHERE run_id IN (SELECT run_id FROM open_runs WHERE workflow_id = $5 AND {READY} ORDER BY wake_at LIMIT $6)
             {CLAIMS}"
        ));
        let take = take.bind(worker).bind(now).bind(partition).bind(partitions).bind(workflow).bind(room / left);
        let taken: Vec<ClaimRow> = take.fetch_all(write.db()).await?;
        room -= taken.len() as i64;
        rows.extend(taken);
    }
    Ok(rows)
}
