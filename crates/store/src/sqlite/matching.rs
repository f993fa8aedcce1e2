//! Turns a filter into SQL. Each query names its index, since the planner can't know which values are rare.

use sqlx::{QueryBuilder, Sqlite};
use wdl::Status;

use super::{SqliteStore, search};
use crate::{DispositionKind, Result, RunFilter, RunId};

/// The conditions of the two partial indexes, which a query must repeat in order to use them.
const NOTABLE: &str = "(status <> 'Succeeded' OR disposition IS NOT NULL)";
pub const NEEDS_ATTENTION: &str =
    "status IN ('Failed', 'TimedOut') AND disposition IS NULL AND is_test = 0 AND failed_caller = 0";

/// Ids start at 1.
const NO_SUCH_ID: i64 = 0;

/// A filter's workflow and version, as ids.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scope {
    pub workflow: Option<i64>,
    pub version: Option<i64>,
}

impl SqliteStore {
    pub(super) async fn scope(&self, workflow: Option<&str>, version: Option<u32>) -> Result<Scope> {
        if workflow.is_none() && version.is_none() {
            return Ok(Scope::default());
        }
        let ids: Option<(i64, Option<i64>)> = sqlx::query_as(
            "SELECT workflow_id, (SELECT version_id FROM versions WHERE workflow_id = workflows.workflow_id AND number = ?)
             FROM workflows WHERE name_key = ?",
        )
        .bind(version)
        .bind(workflow.map(str::to_lowercase))
        .fetch_optional(&self.readers)
        .await?;
        let (workflow_id, version_id) = ids.unwrap_or((NO_SUCH_ID, None));
        Ok(Scope { workflow: Some(workflow_id), version: version.map(|_| version_id.unwrap_or(NO_SUCH_ID)) })
    }

    pub(super) async fn matching<'a>(&self, filter: &'a RunFilter, limit: usize) -> Result<Matching<'a>> {
        let scope = self.scope(filter.workflow.as_deref(), filter.version).await?;
        Ok(Matching { filter, scope, before: None, limit })
    }

    pub(super) async fn ids_of(&self, matching: Matching<'_>) -> Result<Vec<RunId>> {
        let mut query = QueryBuilder::new("");
        matching.push(&mut query);
        Ok(query.build_query_scalar().fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }
}

/// The newest runs that match a filter.
#[derive(Clone, Copy)]
pub struct Matching<'a> {
    pub filter: &'a RunFilter,
    pub scope: Scope,
    pub before: Option<RunId>,
    pub limit: usize,
}

impl Matching<'_> {
    /// Pushes a whole SELECT of `run_id` and `status`, newest first.
    pub fn push(self, query: &mut QueryBuilder<Sqlite>) {
        match self.filter.search.as_ref().or(self.filter.tracking_id.as_ref()) {
            Some(text) => self.push_search(query, text),
            None => self.push_scan(query),
        }
    }

    fn push_scan(self, query: &mut QueryBuilder<Sqlite>) {
        let index = match self.scope {
            _ if self.filter.is_notable() => "INDEXED BY notable_runs",
            Scope { version: Some(_), .. } => "INDEXED BY runs_by_version",
            Scope { workflow: Some(_), .. } => "INDEXED BY runs_by_workflow",
            _ => "NOT INDEXED",
        };
        query.push(format_args!("SELECT run_id, status FROM runs {index} WHERE true"));
        self.push_conditions(query, "run_id");
    }

    fn push_search(self, query: &mut QueryBuilder<Sqlite>, text: &str) {
        let needle = search::needle(text);
        query.push("SELECT * FROM (SELECT run_id, status FROM runs NOT INDEXED WHERE run_id IN (SELECT ");
        query.push_bind(text.trim().parse().ok().map(|run: RunId| run.0));
        query.push(" UNION ALL SELECT run_id FROM open_run_text WHERE instr(text, ").push_bind(&needle).push("))");
        self.push_conditions(query, "run_id");
        query.push(")");

        if let Some(fts_query) = search::fts_query(&needle, self.filter, self.scope) {
            let index = if self.filter.is_notable() { "INDEXED BY notable_runs" } else { "NOT INDEXED" };
            query.push(format_args!(
                " UNION SELECT * FROM (
                    SELECT run_id, status FROM run_search CROSS JOIN runs {index} ON run_id = run_search.rowid
                    WHERE run_search MATCH "
            ));
            query.push_bind(fts_query);
            self.push_conditions(query, "run_search.rowid");
            query.push(")");
        }
        query.push(" ORDER BY run_id DESC LIMIT ").push_bind(self.limit as i64);
    }

    /// `id` is the run's id in the table that drives the query.
    fn push_conditions(self, query: &mut QueryBuilder<Sqlite>, id: &str) {
        let filter = self.filter;
        if let Some(since) = filter.since {
            query.push(format_args!(" AND {id} >= ")).push_bind(RunId::earliest_at(since).0);
        }
        if let Some(before) = filter.until.map(RunId::earliest_at).into_iter().chain(self.before).min() {
            query.push(format_args!(" AND {id} < ")).push_bind(before.0);
        }
        push_totalled_conditions(query, filter, self.scope);
        if filter.is_notable() {
            query.push(format_args!(" AND {NOTABLE}"));
        }
        if filter.attention {
            query.push(format_args!(" AND {NEEDS_ATTENTION}"));
        }
        if let Some(disposition) = filter.disposition {
            query.push(" AND disposition IS ").push_bind(disposition.map(|kind| format!("{kind:?}")));
        }
        if let Some(reason) = &filter.waiting_for {
            query.push(" AND run_id IN (SELECT run_id FROM open_runs WHERE waiting_for = ").push_bind(reason).push(")");
        }
        if let Some(tracking_id) = &filter.tracking_id {
            query.push(" AND coalesce(tracking_id = ").push_bind(tracking_id).push(", run_id = ");
            query.push_bind(tracking_id.parse().ok().map(|run: RunId| run.0)).push(")");
        }
        query.push(format_args!(" ORDER BY {id} DESC LIMIT ")).push_bind(self.limit as i64);
    }
}

/// The conditions on the columns that `runs` and `run_totals` share.
pub fn push_totalled_conditions(query: &mut QueryBuilder<Sqlite>, filter: &RunFilter, scope: Scope) {
    for (column, id) in [("workflow_id", scope.workflow), ("version_id", scope.version)] {
        if let Some(id) = id {
            query.push(format_args!(" AND {column} = ")).push_bind(id);
        }
    }
    for (column, text) in [("failed_action", &filter.failed_action), ("error_code", &filter.error_code)] {
        if let Some(text) = text {
            query.push(format_args!(" AND {column} = ")).push_bind(text);
        }
    }
    if filter.narrows_status() {
        let statuses = Status::ALL.into_iter().filter(|status| filter.admits(*status));
        let statuses: Vec<String> = statuses.map(|status| format!("'{status}'")).collect();
        query.push(format_args!(" AND status IN ({})", statuses.join(", ")));
    }
}

impl RunFilter {
    /// Whether a run with this status could match.
    pub(super) fn admits(&self, status: Status) -> bool {
        let failures_only = self.attention || self.disposition == Some(Some(DispositionKind::Dismissed));
        let open_only = self.open || self.waiting_for.is_some();
        let with_cause_only = self.failed_action.is_some() || self.error_code.is_some();
        (self.statuses.is_empty() || self.statuses.contains(&status))
            && (!failures_only || status.is_failure())
            && (!open_only || !status.is_final())
            && (!with_cause_only || status != Status::Succeeded)
    }

    pub(super) fn narrows_status(&self) -> bool {
        !Status::ALL.into_iter().all(|status| self.admits(status))
    }

    /// Never when no status can match: SQLite folds such a condition to false, and then refuses a partial index.
    fn is_notable(&self) -> bool {
        let excludes_most = !self.admits(Status::Succeeded) || matches!(self.disposition, Some(Some(_)));
        excludes_most && Status::ALL.into_iter().any(|status| self.admits(status))
    }

    /// Whether `run_totals` can count the ended runs that match.
    pub(super) fn is_totalled(&self) -> bool {
        !self.attention && self.disposition.is_none() && self.search.is_none() && self.tracking_id.is_none()
    }
}
