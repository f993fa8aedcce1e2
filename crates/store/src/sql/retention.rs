use async_trait::async_trait;
use jiff::Timestamp;

use super::matching::NEEDS_ATTENTION;
use super::{AMONG_IDS, BY_ID, SqlStore, THEN_JOIN, Write, by_index, id_list, query, receipts, scalar, text_index};
use crate::window::GRAINS;
use crate::{Change, Expired, ExpiredRuns, Pruned, Result, Retention, RunId, WorkflowId};

#[async_trait]
impl Retention for SqlStore {
    async fn size(&self) -> Result<u64> {
        Ok(scalar::<i64>(super::dialect::SIZE).fetch_one(&self.readers).await?.unsigned_abs())
    }

    async fn prune(&self, expired: Expired, limit: u32) -> Result<u64> {
        let mut transaction = self.writer.begin().await?;
        let (write, limit) = (&mut transaction, i64::from(limit));
        let (removed, change) = match expired {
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

    async fn prune_runs(&self, page: ExpiredRuns) -> Result<Option<Pruned>> {
        let mut write = self.writer.begin().await?;
        let mut expired = expired_runs(&mut write, page).await?;
        let Some(last) = expired.last().copied().map(RunId) else { return Ok(None) };
        let kept = still_needed(&mut write, &expired).await?;
        expired.retain(|run| !kept.contains(run));
        if !expired.is_empty() {
            remove_runs(&mut write, &expired).await?;
            write.commit_noting(Change::Runs).await?;
        }
        Ok(Some(Pruned { removed: expired.len() as u64, kept: kept.len() as u64, last }))
    }

    async fn shrink(&self) -> Result<bool> {
        self.writer.link.shrink().await
    }

    async fn empty_log(&self) {
        self.writer.link.empty_log().await;
    }
}

async fn expired_runs(write: &mut Write, page: ExpiredRuns) -> Result<Vec<i64>> {
    let by_workflow = by_index("runs_by_workflow");
    let select = scalar(format!(
        "SELECT run_id FROM runs {by_workflow}
         WHERE workflow_id = $1 AND run_id > $2 AND run_id < $3 AND ended_at < $4 ORDER BY run_id LIMIT $5"
    ))
    .bind(page.workflow.0)
    .bind(page.after.map_or(i64::MIN, |run| run.0))
    .bind(RunId::earliest_at(page.ended_before).0)
    .bind(page.ended_before.as_microsecond())
    .bind(i64::from(page.limit));
    Ok(select.fetch_all(write.db()).await?)
}

/// Those of `runs` that need attention, and those that a resume would go on from: a child that didn't succeed, or a
/// resubmit of one, while a run above it or a resubmit of that run needs attention or is open.
async fn still_needed(write: &mut Write, runs: &[i64]) -> Result<Vec<i64>> {
    let is_unresolved = format!("(ended_at IS NULL OR {NEEDS_ATTENTION})");
    let exists =
        |column: &str| format!("EXISTS (SELECT 1 FROM runs WHERE runs.{column} = above.caller AND {is_unresolved})");
    let is_needed = ["run_id", "parent_run_id", "root_run_id"].map(exists).join(" OR ");
    let is_resumable = "(status <> 'Succeeded' OR disposition IS NOT NULL OR parent_run_id IS NOT NULL)";
    // An operator's own resubmit of a child has no caller.
    let caller =
        "coalesce(caller_run_id, (SELECT root.caller_run_id FROM runs AS root WHERE root.run_id = runs.root_run_id))";
    let select = scalar(format!(
        "WITH RECURSIVE above (child, caller) AS (
             SELECT run_id, {caller} FROM runs {BY_ID} WHERE run_id {AMONG_IDS} AND {is_resumable}
             UNION SELECT child, {caller} FROM above {THEN_JOIN} runs ON run_id = caller WHERE {is_resumable})
         SELECT child FROM above WHERE {is_needed}
         UNION SELECT run_id FROM runs {BY_ID} WHERE run_id {AMONG_IDS} AND {NEEDS_ATTENTION}"
    ));
    Ok(select.bind(id_list(runs.iter().copied())).fetch_all(write.db()).await?)
}

async fn remove_runs(write: &mut Write, runs: &[i64]) -> Result<()> {
    let ids = id_list(runs.iter().copied());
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
    Ok(())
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
