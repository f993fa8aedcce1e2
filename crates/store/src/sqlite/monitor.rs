use std::collections::HashMap;

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, Row, SqliteExecutor};

use super::matching::{Matching, NEEDS_ATTENTION};
use super::runs::{SELECT_RUNS, run_from};
use super::{SqliteStore, begin, charts, id_list, now, rollup, status};
use crate::{
    Change, Changes, Dismissal, Durations, Histogram, ListedRun, Monitor, Overview, Result, RunFilter, RunId,
    UnrecordedKey, VersionId, Window, WorkflowId,
};

const FAILED_CHILDREN_SHOWN: u32 = 5;

#[async_trait]
impl Monitor for SqliteStore {
    async fn list_runs(&self, filter: &RunFilter, before: Option<RunId>, limit: usize) -> Result<Vec<ListedRun>> {
        let runs = self.ids_of(Matching { before, ..self.matching(filter, limit).await? }).await?;
        self.listed_runs(&runs).await
    }

    async fn listed_runs(&self, runs: &[RunId]) -> Result<Vec<ListedRun>> {
        let ids = id_list(runs.iter().map(|run| run.0));
        let query = format!(
            "SELECT *, {NEEDS_ATTENTION} AS needs_attention
             FROM ({SELECT_RUNS} WHERE runs.run_id IN (SELECT value FROM json_each(?))) ORDER BY run_id DESC"
        );
        let rows = sqlx::query(AssertSqlSafe(query)).bind(&ids).fetch_all(&self.readers).await?;
        let mut resubmits = self.resubmits_of(&ids).await?;
        let mut listed = Vec::with_capacity(rows.len());
        for row in &rows {
            let run = run_from(row)?;
            listed.push(ListedRun {
                needs_attention: row.try_get("needs_attention")?,
                resubmits: resubmits.remove(&run.id).unwrap_or_default(),
                failed_children: Vec::new(),
                failed_child_count: 0,
                run,
            });
        }
        self.add_failed_children(&mut listed).await?;
        Ok(listed)
    }

    async fn descendants(&self, root: RunId, limit: usize) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar("SELECT run_id FROM runs WHERE root_run_id = ? ORDER BY run_id LIMIT ?");
        Ok(query.bind(root.0).bind(limit as i64).fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }

    async fn called_by(&self, callers: &[RunId], limit: usize) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar(
            "SELECT run_id FROM runs INDEXED BY runs_by_caller
             WHERE caller_run_id IN (SELECT value FROM json_each(?)) ORDER BY run_id LIMIT ?",
        );
        let query = query.bind(id_list(callers.iter().map(|run| run.0))).bind(limit as i64);
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }

    async fn run_counts(&self, workflow: WorkflowId) -> Result<Vec<(VersionId, u64)>> {
        let query = sqlx::query_as(
            "SELECT version_id, count(*) FROM runs
             WHERE version_id IN (SELECT version_id FROM versions WHERE workflow_id = ?) GROUP BY version_id",
        );
        let counts = query.bind(workflow.0).fetch_all(&self.readers).await?;
        Ok(counts.into_iter().map(|(version, runs)| (VersionId(version), runs)).collect())
    }

    async fn attention_count(&self) -> Result<u64> {
        let query = format!("SELECT count(*) FROM runs INDEXED BY runs_needing_attention WHERE {NEEDS_ATTENTION}");
        Ok(sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&self.readers).await?)
    }

    async fn histogram(&self, filter: &RunFilter) -> Result<Histogram> {
        charts::histogram(self, filter).await
    }

    async fn overview(&self, workflow: Option<&str>, window: Window) -> Result<Overview> {
        charts::overview(self, self.scope(workflow, None).await?, window).await
    }

    async fn count_unrecorded(&self, tallies: &[(UnrecordedKey, Durations)]) -> Result<()> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        for (key, durations) in tallies {
            rollup::count_unrecorded(&mut transaction, key, *durations).await?;
        }
        transaction.commit().await?;
        self.changes.announce(Change::Runs);
        Ok(())
    }

    async fn dismiss(&self, run: RunId, dismissal: Dismissal<'_>) -> Result<bool> {
        let dismissed = dismiss(&mut *self.writer().await, &[run], dismissal).await?;
        self.changes.announce(Change::Runs);
        Ok(!dismissed.is_empty())
    }

    async fn undo_dismissal(&self, run: RunId) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE runs SET disposition = NULL, disposition_by = NULL, disposition_at = NULL, disposition_note = NULL
             WHERE run_id = ? AND disposition = 'Dismissed'",
        );
        let undone = query.bind(run.0).execute(&mut *self.writer().await).await?;
        self.changes.announce(Change::Runs);
        Ok(undone.rows_affected() > 0)
    }

    fn changes(&self) -> Changes {
        self.changes.subscribe()
    }
}

impl SqliteStore {
    async fn resubmits_of(&self, ids: &str) -> Result<HashMap<RunId, Vec<(RunId, wdl::Status)>>> {
        let query = sqlx::query_as(
            "SELECT parent_run_id, run_id, status FROM runs
             WHERE parent_run_id IN (SELECT value FROM json_each(?)) ORDER BY parent_run_id, run_id",
        );
        let rows: Vec<(i64, i64, String)> = query.bind(ids).fetch_all(&self.readers).await?;
        let mut resubmits: HashMap<RunId, Vec<_>> = HashMap::new();
        for (parent, run, text) in rows {
            resubmits.entry(RunId(parent)).or_default().push((RunId(run), status(&text)?));
        }
        Ok(resubmits)
    }

    /// `listed` is newest first.
    async fn add_failed_children(&self, listed: &mut [ListedRun]) -> Result<()> {
        let failures = listed.iter().filter(|listed| listed.run.status.is_failure());
        let query = format!(
            "SELECT child.*, siblings FROM (
                 SELECT run_id, count(*) OVER (PARTITION BY caller_run_id) AS siblings,
                        row_number() OVER (PARTITION BY caller_run_id ORDER BY run_id) AS place
                 FROM runs INDEXED BY runs_by_caller
                 WHERE caller_run_id IN (SELECT value FROM json_each(?))
                   AND failed_caller AND status IN ('Failed', 'TimedOut')
             ) CROSS JOIN ({SELECT_RUNS}) AS child USING (run_id)
             WHERE place <= {FAILED_CHILDREN_SHOWN} ORDER BY run_id"
        );
        let query = sqlx::query(AssertSqlSafe(query)).bind(id_list(failures.map(|listed| listed.run.id.0)));
        for row in query.fetch_all(&self.readers).await? {
            let caller = RunId(row.try_get("caller_run_id")?);
            if let Ok(place) = listed.binary_search_by(|listed| caller.cmp(&listed.run.id)) {
                listed[place].failed_child_count = row.try_get("siblings")?;
                listed[place].failed_children.push(run_from(&row)?);
            }
        }
        Ok(())
    }
}

/// Answers with the runs that it dismissed.
pub async fn dismiss(
    database: impl SqliteExecutor<'_>,
    runs: &[RunId],
    dismissal: Dismissal<'_>,
) -> Result<Vec<RunId>> {
    let query = sqlx::query_scalar(
        "UPDATE runs NOT INDEXED
         SET disposition = 'Dismissed', disposition_by = ?, disposition_note = ?, disposition_at = ?
         WHERE run_id IN (SELECT value FROM json_each(?)) AND status IN ('Failed', 'TimedOut') AND disposition IS NULL
         RETURNING run_id",
    );
    let query = query.bind(dismissal.by).bind(dismissal.note).bind(now()).bind(id_list(runs.iter().map(|run| run.0)));
    Ok(query.fetch_all(database).await?.into_iter().map(RunId).collect())
}
