//! Turns a filter into SQL. Each query names its index, since the planner can't know which values are rare.

use sqlx::QueryBuilder;
use wdl::Status;

use super::dialect::POSITION;
use super::text_index::{self, INDEX, MATCHES};
use super::waiting::WAITING_FOR;
use super::{BY_ID, Db, SqlStore, THEN_JOIN, by_index, query_as, scalar, storable};
use crate::search::Search;
use crate::{Result, RunFilter, RunId, ShortName};

/// The conditions of the two partial indexes, which a query must repeat in order to use them.
const NOTABLE: &str = "(status <> 'Succeeded' OR disposition IS NOT NULL)";
pub const NEEDS_ATTENTION: &str =
    "status IN ('Failed', 'TimedOut') AND disposition IS NULL AND NOT is_test AND NOT failed_caller";

const FEW: usize = 1000;

/// Ids start at 1.
const NO_SUCH_ID: i64 = 0;

/// A filter's workflow and version, as ids.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scope {
    pub workflow: Option<i64>,
    pub version: Option<i64>,
}

impl SqlStore {
    pub(super) async fn scope(&self, workflow: Option<&str>, version: Option<u32>) -> Result<Scope> {
        if workflow.is_none() && version.is_none() {
            return Ok(Scope::default());
        }
        let ids: Option<(i64, Option<i64>)> = query_as(
            "SELECT workflow_id, (SELECT version_id FROM versions WHERE workflow_id = workflows.workflow_id AND number = $1)
             FROM workflows WHERE name_key = $2",
        )
        .bind(version.map(i64::from))
        .bind(workflow.map(|name| storable(name).to_lowercase()))
        .fetch_optional(&self.readers)
        .await?;
        let (workflow_id, version_id) = ids.unwrap_or((NO_SUCH_ID, None));
        Ok(Scope { workflow: Some(workflow_id), version: version.map(|_| version_id.unwrap_or(NO_SUCH_ID)) })
    }

    pub(super) async fn matching<'a>(&self, filter: &'a RunFilter, limit: usize) -> Result<Matching<'a>> {
        let scope = self.scope(filter.workflow.as_deref(), filter.version).await?;
        let mut search = filter.search.as_ref().or(filter.tracking_id.as_ref()).and_then(|text| Search::new(text));
        if let Some(search) = &mut search {
            if let Ok(name) = search.needle.parse() {
                search.named = self.runs_named(&name).await?;
            }
            if !self.few_pass(filter, scope).await? {
                search.candidates = text_index::candidates(&self.readers, &search.needle, filter, scope).await?;
            }
        }
        let among = match &filter.name {
            Some(name) => Some(self.runs_named(name).await?),
            None => None,
        };
        Ok(Matching { filter, scope, search, among, before: None, limit })
    }

    /// Looks at one microsecond in each period of the stored history, so that no index has to be kept for this.
    async fn runs_named(&self, name: &ShortName) -> Result<Vec<RunId>> {
        if let Some(run) = name.whole() {
            return Ok(vec![run]);
        }
        let (period, width) = (ShortName::PERIOD, ShortName::WIDTH);
        let statement = scalar(format!(
            "WITH RECURSIVE periods (start) AS (
                 SELECT (SELECT min(run_id) FROM runs) / {period} * {period} + $1
                 UNION ALL SELECT start + {period} FROM periods WHERE start < (SELECT max(run_id) FROM runs))
             SELECT run_id FROM periods {THEN_JOIN} runs {BY_ID} ON run_id >= start AND run_id < start + {width}"
        ));
        let runs = statement.bind(name.offset()).fetch_all(&self.readers).await?;
        Ok(runs.into_iter().map(RunId).filter(|run| name.fits(*run)).collect())
    }

    /// Whether a filter leaves so few runs that reading the text of each beats the full-text index.
    async fn few_pass(&self, filter: &RunFilter, scope: Scope) -> Result<bool> {
        let unsearched = Matching { filter, scope, search: None, among: None, before: None, limit: FEW };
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
    /// The runs that fit the filter's `name`.
    pub among: Option<Vec<RunId>>,
    pub before: Option<RunId>,
    pub limit: usize,
}

impl Matching<'_> {
    /// Pushes a whole SELECT of `run_id` and `status`, newest first.
    pub fn push(&self, query: &mut QueryBuilder<Db>) {
        let Some(Search { named, needle, candidates }) = &self.search else {
            self.push_scan(query);
            return self.push_conditions(query, "run_id");
        };
        query.push(format_args!("SELECT * FROM (SELECT run_id, status FROM runs {BY_ID} WHERE run_id IN ("));
        push_among(query.push(format_args!("SELECT run_id FROM runs {BY_ID} WHERE ")), named);
        query.push(format_args!(" UNION ALL SELECT run_id FROM open_run_text WHERE {POSITION}(text, "));
        query.push_bind(needle);
        let as_listed = format!("'waiting for ' || replace(lower({}), '_', ' ')", *WAITING_FOR);
        query.push(format_args!(") > 0 UNION ALL SELECT run_id FROM open_runs WHERE {POSITION}({as_listed}, "));
        query.push_bind(needle.replace('_', " ")).push(") > 0)");
        self.push_conditions(query, "run_id");

        query.push(") AS unindexed UNION SELECT * FROM (");
        match candidates {
            Some(candidates) => self.push_look_up(query, candidates),
            None => self.push_scan(query),
        }
        // As a subquery, the text is read only for the runs that pass the rest of the filter.
        query.push(format_args!(" AND (SELECT {POSITION}(text, ")).push_bind(needle);
        query.push(") FROM run_text WHERE run_text.run_id = runs.run_id) > 0");
        self.push_conditions(query, if candidates.is_some() { "run_search.rowid" } else { "run_id" });
        query.push(") AS ended ORDER BY run_id DESC LIMIT ").push_bind(self.limit as i64);
    }

    fn push_scan(&self, query: &mut QueryBuilder<Db>) {
        let index = match self.scope {
            _ if self.among.is_some() => BY_ID.to_owned(),
            _ if self.filter.is_notable() => by_index("notable_runs"),
            Scope { version: Some(_), .. } => by_index("runs_by_version"),
            Scope { workflow: Some(_), .. } => by_index("runs_by_workflow"),
            _ => BY_ID.to_owned(),
        };
        query.push(format_args!("SELECT run_id, status FROM runs {index} WHERE true"));
    }

    fn push_look_up(&self, query: &mut QueryBuilder<Db>, candidates: &str) {
        let index = if self.filter.is_notable() { &by_index("notable_runs") } else { BY_ID };
        query.push(format_args!(
            "SELECT run_id, status FROM {INDEX} {THEN_JOIN} runs {index} ON run_id = run_search.rowid WHERE {MATCHES} "
        ));
        query.push_bind(candidates);
    }

    /// `id` is the run's id in the table that drives the query.
    fn push_conditions(&self, query: &mut QueryBuilder<Db>, id: &str) {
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
            query.push(" AND disposition IS NOT DISTINCT FROM ").push_bind(disposition.map(|kind| format!("{kind:?}")));
        }
        if let Some(runs) = &self.among {
            push_among(query.push(" AND "), runs);
        }
        if filter.running_must_wait() {
            query.push(" AND (status <> 'Running'");
            query
                .push(format_args!(" OR run_id IN (SELECT run_id FROM open_runs WHERE {} IS NOT NULL))", *WAITING_FOR));
        }
        if let Some(reason) = &filter.waiting_for {
            query
                .push(format_args!(" AND run_id IN (SELECT run_id FROM open_runs WHERE {} = ", *WAITING_FOR))
                .push_bind(storable(reason))
                .push(")");
        }
        if let Some(tracking_id) = &filter.tracking_id {
            query.push(" AND coalesce(tracking_id = ").push_bind(storable(tracking_id)).push(", run_id = ");
            query.push_bind(tracking_id.parse().ok().map(|run: RunId| run.0)).push(")");
        }
        query.push(format_args!(" ORDER BY {id} DESC LIMIT ")).push_bind(self.limit as i64);
    }
}

fn push_among(query: &mut QueryBuilder<Db>, runs: &[RunId]) {
    query.push(format_args!("run_id IN ({NO_SUCH_ID}"));
    for run in runs {
        query.push(", ").push_bind(run.0);
    }
    query.push(")");
}

/// The conditions on the columns that `runs` and `run_totals` share.
pub fn push_totalled_conditions(query: &mut QueryBuilder<Db>, filter: &RunFilter, scope: Scope) {
    for (column, id) in [("workflow_id", scope.workflow), ("version_id", scope.version)] {
        if let Some(id) = id {
            query.push(format_args!(" AND {column} = ")).push_bind(id);
        }
    }
    for (column, text) in [("failed_action", &filter.failed_action), ("error_code", &filter.error_code)] {
        if let Some(text) = text {
            query.push(format_args!(" AND {column} = ")).push_bind(storable(text));
        }
    }
    if filter.narrows_status() {
        let statuses = Status::ALL.into_iter().filter(|status| filter.admits(*status));
        let statuses: Vec<String> = statuses.map(|status| format!("'{status}'")).collect();
        let test =
            if statuses.is_empty() { "false".to_owned() } else { format!("status IN ({})", statuses.join(", ")) };
        query.push(format_args!(" AND {test}"));
    }
}
