//! Turns a filter into SQL. Each query names its index, since the planner can't know which values are rare.

use sqlx::{QueryBuilder, Sqlite};
use wdl::Status;

use super::SqliteStore;
use super::search::Search;
use crate::{DispositionKind, Result, RunFilter, RunId};

/// The conditions of the two partial indexes, which a query must repeat in order to use them.
const NOTABLE: &str = "(status <> 'Succeeded' OR disposition IS NOT NULL)";
pub const NEEDS_ATTENTION: &str =
    "status IN ('Failed', 'TimedOut') AND disposition IS NULL AND is_test = 0 AND failed_caller = 0";

const FEW: usize = 1000;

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
        let mut search = filter.search.as_ref().or(filter.tracking_id.as_ref()).and_then(|text| Search::new(text));
        if let Some(search) = &mut search
            && !self.few_pass(filter, scope).await?
        {
            search.use_index(&self.readers, filter, scope).await?;
        }
        Ok(Matching { filter, scope, search, before: None, limit })
    }

    /// Whether a filter leaves so few runs that reading the text of each beats the full-text index.
    async fn few_pass(&self, filter: &RunFilter, scope: Scope) -> Result<bool> {
        let unsearched = Matching { filter, scope, search: None, before: None, limit: FEW };
        Ok(filter.is_notable() && self.ids_of(unsearched).await?.len() < FEW)
    }

    pub(super) async fn ids_of(&self, matching: Matching<'_>) -> Result<Vec<RunId>> {
        let mut query = QueryBuilder::new("");
        matching.push(&mut query);
        Ok(query.build_query_scalar().fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }
}

/// The newest runs that match a filter.
pub struct Matching<'a> {
    pub filter: &'a RunFilter,
    pub scope: Scope,
    pub search: Option<Search>,
    pub before: Option<RunId>,
    pub limit: usize,
}

impl Matching<'_> {
    /// Pushes a whole SELECT of `run_id` and `status`, newest first.
    pub fn push(&self, query: &mut QueryBuilder<Sqlite>) {
        let Some(Search { named, needle, candidates }) = &self.search else {
            self.push_scan(query);
            return self.push_conditions(query, "run_id");
        };
        query.push("SELECT * FROM (SELECT run_id, status FROM runs NOT INDEXED WHERE run_id IN (SELECT ");
        query.push_bind(named.map(|run| run.0));
        query.push(" UNION ALL SELECT run_id FROM open_run_text WHERE instr(text, ").push_bind(needle).push("))");
        self.push_conditions(query, "run_id");

        query.push(") UNION SELECT * FROM (");
        match candidates {
            Some(candidates) => self.push_look_up(query, candidates),
            None => self.push_scan(query),
        }
        // As a subquery, the text is read only for the runs that pass the rest of the filter.
        query.push(" AND (SELECT instr(text, ").push_bind(needle);
        query.push(") FROM run_text WHERE run_text.run_id = runs.run_id)");
        self.push_conditions(query, if candidates.is_some() { "run_search.rowid" } else { "run_id" });
        query.push(") ORDER BY run_id DESC LIMIT ").push_bind(self.limit as i64);
    }

    fn push_scan(&self, query: &mut QueryBuilder<Sqlite>) {
        let index = match self.scope {
            _ if self.filter.is_notable() => "INDEXED BY notable_runs",
            Scope { version: Some(_), .. } => "INDEXED BY runs_by_version",
            Scope { workflow: Some(_), .. } => "INDEXED BY runs_by_workflow",
            _ => "NOT INDEXED",
        };
        query.push(format_args!("SELECT run_id, status FROM runs {index} WHERE true"));
    }

    fn push_look_up(&self, query: &mut QueryBuilder<Sqlite>, candidates: &str) {
        let index = if self.filter.is_notable() { "INDEXED BY notable_runs" } else { "NOT INDEXED" };
        query.push(format_args!(
            "SELECT run_id, status FROM run_search CROSS JOIN runs {index} ON run_id = run_search.rowid
             WHERE run_search MATCH "
        ));
        query.push_bind(candidates);
    }

    /// `id` is the run's id in the table that drives the query.
    fn push_conditions(&self, query: &mut QueryBuilder<Sqlite>, id: &str) {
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
