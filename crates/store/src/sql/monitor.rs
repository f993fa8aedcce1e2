use std::collections::HashMap;

use async_trait::async_trait;
use sqlx::Row;

use super::matching::{Matching, NEEDS_ATTENTION};
use super::runs::{SELECT_RUNS, run_from};
use super::{AMONG_IDS, BY_ID, SqlStore, THEN_JOIN, Write, by_index, charts, id_list, now, query, query_as};
use super::{recent_runs, rollup, scalar, status, storable};
use crate::{
    Change, Changes, Dismissal, Durations, Histogram, ListedRun, Monitor, Overview, RecentRuns, Result, RunFilter,
    RunId, UnrecordedKey, VersionId, Window, WorkflowId,
};

const FAILED_CHILDREN_SHOWN: u32 = 5;

#[async_trait]
impl Monitor for SqlStore {
    async fn list_runs(&self, filter: &RunFilter, before: Option<RunId>, limit: usize) -> Result<Vec<ListedRun>> {
        let runs = self.ids_of(Matching { before, ..self.matching(filter, limit).await? }).await?;
        self.listed_runs(&runs).await
    }

    async fn listed_runs(&self, runs: &[RunId]) -> Result<Vec<ListedRun>> {
        let statement = format!("{} WHERE runs.run_id {AMONG_IDS} ORDER BY runs.run_id DESC", *SELECT_RUNS);
        let rows = query(statement).bind(id_list(runs.iter().map(|run| run.0))).fetch_all(&self.readers).await?;
        let mut resubmits = self.resubmits_of(runs).await?;
        let mut listed = Vec::with_capacity(rows.len());
        for row in &rows {
            let run = run_from(row)?;
            listed.push(ListedRun {
                needs_attention: run.needs_attention(),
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
        let statement = scalar("SELECT run_id FROM runs WHERE root_run_id = $1 ORDER BY run_id LIMIT $2");
        Ok(statement.bind(root.0).bind(limit as i64).fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }

    async fn called_by(&self, callers: &[RunId], limit: usize) -> Result<Vec<RunId>> {
        let by_caller = by_index("runs_by_caller");
        let statement = scalar(format!(
            "SELECT run_id FROM runs {by_caller}
             WHERE caller_run_id {AMONG_IDS} ORDER BY run_id LIMIT $2"
        ));
        let statement = statement.bind(id_list(callers.iter().map(|run| run.0))).bind(limit as i64);
        Ok(statement.fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }

    async fn run_counts(&self, workflow: WorkflowId) -> Result<Vec<(VersionId, u64)>> {
        let statement = query_as(
            "SELECT version_id, count(*) FROM runs
             WHERE version_id IN (SELECT version_id FROM versions WHERE workflow_id = $1) GROUP BY version_id",
        );
        let counts: Vec<(i64, i64)> = statement.bind(workflow.0).fetch_all(&self.readers).await?;
        Ok(counts.into_iter().map(|(version, runs)| (VersionId(version), runs as u64)).collect())
    }

    async fn attention_count(&self) -> Result<u64> {
        let statement =
            format!("SELECT count(*) FROM runs {} WHERE {NEEDS_ATTENTION}", by_index("runs_needing_attention"));
        Ok(scalar::<i64>(statement).fetch_one(&self.readers).await? as u64)
    }

    async fn histogram(&self, filter: &RunFilter) -> Result<Histogram> {
        charts::histogram(self, filter).await
    }

    async fn overview(&self, workflow: Option<&str>, window: Window) -> Result<Overview> {
        charts::overview(self, self.scope(workflow, None).await?, window).await
    }

    async fn recent_runs(&self, window: Window) -> Result<HashMap<WorkflowId, RecentRuns>> {
        recent_runs::recent_runs(self, window).await
    }

    async fn count_unrecorded(&self, tallies: &[(UnrecordedKey, Durations)]) -> Result<()> {
        let mut write = self.writer.begin().await?;
        for (key, durations) in tallies {
            rollup::count_unrecorded(&mut write, key, *durations).await?;
        }
        write.commit_noting(Change::Runs).await
    }

    async fn dismiss(&self, run: RunId, dismissal: Dismissal<'_>) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let dismissed = dismiss(&mut write, &[run], dismissal).await?;
        write.commit().await?;
        Ok(!dismissed.is_empty())
    }

    async fn undo_dismissal(&self, run: RunId) -> Result<bool> {
        let statement = query(
            "UPDATE runs SET disposition = NULL, disposition_by = NULL, disposition_at = NULL, disposition_note = NULL
             WHERE run_id = $1 AND disposition = 'Dismissed'",
        );
        let mut write = self.writer.begin().await?;
        let undone = statement.bind(run.0).execute(write.db()).await?;
        write.commit_noting(Change::Runs).await?;
        Ok(undone.rows_affected() > 0)
    }

    fn changes_of(&self, kinds: &[Change]) -> Changes {
        self.writer.announcer.subscribe(kinds)
    }
}

impl SqlStore {
    async fn resubmits_of(&self, runs: &[RunId]) -> Result<HashMap<RunId, Vec<(RunId, wdl::Status)>>> {
        let statement = query_as(format!(
            "SELECT parent_run_id, run_id, status FROM runs
             WHERE parent_run_id {AMONG_IDS} ORDER BY parent_run_id, run_id"
        ));
        let rows: Vec<(i64, i64, String)> =
            statement.bind(id_list(runs.iter().map(|run| run.0))).fetch_all(&self.readers).await?;
        let mut resubmits: HashMap<RunId, Vec<_>> = HashMap::new();
        for (parent, run, text) in rows {
            resubmits.entry(RunId(parent)).or_default().push((RunId(run), status(&text)?));
        }
        Ok(resubmits)
    }

    /// `listed` is newest first.
    async fn add_failed_children(&self, listed: &mut [ListedRun]) -> Result<()> {
        let by_caller = by_index("runs_by_caller");
        let failures = listed.iter().filter(|listed| listed.run.status.is_failure());
        let statement = format!(
            "SELECT child.*, siblings FROM (
                 SELECT run_id, count(*) OVER (PARTITION BY caller_run_id) AS siblings,
                        row_number() OVER (PARTITION BY caller_run_id ORDER BY run_id) AS place
                 FROM runs {by_caller}
                 WHERE caller_run_id {AMONG_IDS}
                   AND failed_caller AND status IN ('Failed', 'TimedOut')
             ) AS failed {THEN_JOIN} ({select_runs}) AS child USING (run_id)
             WHERE place <= {FAILED_CHILDREN_SHOWN} ORDER BY run_id",
            select_runs = *SELECT_RUNS
        );
        let statement = query(statement).bind(id_list(failures.map(|listed| listed.run.id.0)));
        for row in statement.fetch_all(&self.readers).await? {
            let caller = RunId(row.try_get("caller_run_id")?);
            if let Ok(place) = listed.binary_search_by(|listed| caller.cmp(&listed.run.id)) {
                listed[place].failed_child_count = row.try_get::<i64, _>("siblings")? as u64;
                listed[place].failed_children.push(run_from(&row)?);
            }
        }
        Ok(())
    }
}

/// Answers with the runs that it dismissed.
pub async fn dismiss(write: &mut Write, runs: &[RunId], dismissal: Dismissal<'_>) -> Result<Vec<RunId>> {
    let statement = scalar(format!(
        "UPDATE runs {BY_ID}
         SET disposition = 'Dismissed', disposition_by = $2, disposition_note = $3, disposition_at = $4
         WHERE run_id {AMONG_IDS} AND status IN ('Failed', 'TimedOut') AND disposition IS NULL
         RETURNING run_id"
    ));
    let statement = statement.bind(id_list(runs.iter().map(|run| run.0))).bind(dismissal.by);
    let dismissed = statement.bind(dismissal.note.map(storable)).bind(now()).fetch_all(write.db()).await?;
    write.note(Change::Runs);
    Ok(dismissed.into_iter().map(RunId).collect())
}
