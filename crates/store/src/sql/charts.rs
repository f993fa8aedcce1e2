//! The histogram and the overview. Ended runs are read from `run_totals` wherever a filter allows it.

use std::time::Duration;

use jiff::Timestamp;
use sqlx::{QueryBuilder, Row};
use wdl::Status;

use super::matching::{Matching, NEEDS_ATTENTION, Scope, push_totalled_conditions};
use super::waiting::WAITING_FOR;
use super::{BY_ID, Db, DbRow, SqlStore, THEN_JOIN, by_index, scalar, status};
use crate::{Activity, Durations, FailureGroup, Histogram, Overview, Result, RunFilter, RunId, WaitingGroup, Window};

/// Where runs have to be counted one by one, how many are: from an index, and when each one's text must be read.
const MOST_COUNTED: usize = 30_000;
const MOST_SEARCHED: usize = 5_000;
const MOST_GROUPS: u32 = 100;

const LISTED: &str = "kind <> 'unrecorded'";
const REAL: &str = "kind <> 'test'";

type Query = QueryBuilder<Db>;
type Counts = Vec<(usize, Status, u64)>;

pub async fn histogram(store: &SqlStore, filter: &RunFilter) -> Result<Histogram> {
    let since = match filter.since {
        Some(since) => since,
        None => oldest_start(store).await?,
    };
    let window = Window::covering(since, filter.until);
    let open = filter.open || filter.is_totalled();
    let one_by_one = RunFilter { since: Some(window.since()), until: Some(window.until()), open, ..filter.clone() };
    let limit = if filter.search.is_some() { MOST_SEARCHED } else { MOST_COUNTED };
    let matching = store.matching(&one_by_one, limit).await?;
    let mut counts = count_one_by_one(store, &matching, window).await?;
    let partial = counts.iter().map(|(.., runs)| runs).sum::<u64>() == limit as u64;
    if filter.is_totalled() {
        let mut query = select_buckets(window);
        push_totals(&mut query, matching.scope, window, LISTED);
        push_totalled_conditions(&mut query, filter, matching.scope);
        counts.extend(fetch_counts(store, query).await?);
    }
    Ok(Histogram { window, counts, partial })
}

pub async fn overview(store: &SqlStore, scope: Scope, window: Window) -> Result<Overview> {
    let (counts, activity, waiting, (failures, attention)) = tokio::try_join!(
        overview_counts(store, scope, window),
        activity(store, scope, window),
        waiting(store, scope),
        failures(store, scope, window),
    )?;
    Ok(Overview { histogram: Histogram { window, counts, partial: false }, attention, activity, waiting, failures })
}

async fn oldest_start(store: &SqlStore) -> Result<Timestamp> {
    let oldest: Option<i64> = scalar("SELECT min(run_id) FROM runs").fetch_one(&store.readers).await?;
    Ok(oldest.map_or_else(Timestamp::now, |run| RunId(run).time()))
}

/// Pushes a FROM and a WHERE. `workflows` drives it, so that each workflow's periods are one range of the key.
fn push_totals(query: &mut Query, scope: Scope, window: Window, kinds: &str) {
    query.push(format_args!(
        " FROM (SELECT workflow_id, name, name_key FROM workflows) AS known {THEN_JOIN} run_totals USING (workflow_id)
          WHERE {kinds} AND grain = "
    ));
    query.push_bind(window.grain()).push(" AND period_start >= ").push_bind(window.start);
    query.push(" AND period_start < ").push_bind(window.end);
    push_workflow(query, scope);
}

/// Pushes a FROM and a WHERE for the open runs that aren't tests.
fn push_open(query: &mut Query, scope: Scope) {
    query.push(format_args!(
        " FROM open_runs {THEN_JOIN} runs {BY_ID} USING (run_id, workflow_id) {THEN_JOIN} workflows USING (workflow_id)
          WHERE NOT is_test"
    ));
    push_workflow(query, scope);
}

fn push_open_in(query: &mut Query, scope: Scope, window: Window) {
    push_open(query, scope);
    query.push(" AND started_at >= ").push_bind(window.start).push(" AND started_at < ").push_bind(window.end);
}

fn push_workflow(query: &mut Query, scope: Scope) {
    if let Some(workflow) = scope.workflow {
        query.push(" AND workflow_id = ").push_bind(workflow);
    }
}

fn select(position: &str, start: i64, width: i64, count: &str) -> Query {
    let mut query = Query::new(format!("SELECT ({position} - "));
    query.push_bind(start).push(") / ").push_bind(width).push(format_args!(" AS bucket, status, {count}"));
    query
}

fn select_buckets(window: Window) -> Query {
    select("period_start", window.start, window.width, "CAST(sum(runs) AS BIGINT)")
}

async fn count_one_by_one(store: &SqlStore, matching: &Matching<'_>, window: Window) -> Result<Counts> {
    let [first, second] = [0, 1].map(|bucket| RunId::earliest_at(window.bucket_start(bucket)).0);
    let mut query = select("run_id", first, second - first, "count(*) FROM (");
    matching.push(&mut query);
    query.push(") AS matching");
    fetch_counts(store, query).await
}

async fn overview_counts(store: &SqlStore, scope: Scope, window: Window) -> Result<Counts> {
    let mut ended = select_buckets(window);
    push_totals(&mut ended, scope, window, REAL);
    let mut open = select("started_at", window.start, window.width, "count(*)");
    push_open_in(&mut open, scope, window);
    Ok([fetch_counts(store, ended).await?, fetch_counts(store, open).await?].concat())
}

async fn fetch_counts(store: &SqlStore, mut query: Query) -> Result<Counts> {
    let query = query.push(" GROUP BY bucket, status").build_query_as();
    let rows: Vec<(i64, String, i64)> = query.fetch_all(&store.readers).await?;
    rows.into_iter().map(|(bucket, text, runs)| Ok((bucket as usize, status(&text)?, runs as u64))).collect()
}

async fn activity(store: &SqlStore, scope: Scope, window: Window) -> Result<Vec<Activity>> {
    let mut query = Query::new(
        "SELECT * FROM (
         SELECT name, status, CAST(sum(CASE kind WHEN 'unrecorded' THEN runs ELSE 0 END) AS BIGINT) AS unrecorded,
                CAST(sum(runs) AS BIGINT) AS runs, sum(total_duration) AS total, max(max_duration) AS longest",
    );
    push_totals(&mut query, scope, window, REAL);
    query.push(" GROUP BY name, status UNION ALL SELECT name, status, 0, count(*), 0.0, 0");
    push_open_in(&mut query, scope, window);
    query.push(" GROUP BY name, status) AS activity ORDER BY lower(name), status");
    let rows: Vec<(String, String, i64, i64, f64, i64)> = query.build_query_as().fetch_all(&store.readers).await?;
    let activity = rows.into_iter().map(|(workflow, text, unrecorded, runs, total, longest)| {
        let [total, longest] = [total as u64, longest as u64].map(Duration::from_micros);
        let durations = Durations { runs: runs as u64, total, longest };
        Ok(Activity { workflow, status: status(&text)?, unrecorded: unrecorded as u64, durations })
    });
    activity.collect()
}

async fn waiting(store: &SqlStore, scope: Scope) -> Result<Vec<WaitingGroup>> {
    let reason = &*WAITING_FOR;
    let mut query = Query::new(format!("SELECT name, {reason}, count(*) AS runs, min(run_id)"));
    push_open(&mut query, scope);
    query.push(format_args!(" AND {reason} IS NOT NULL GROUP BY 1, 2 ORDER BY runs DESC LIMIT {MOST_GROUPS}"));
    let rows = query.build_query_as().fetch_all(&store.readers).await?;
    let group = |(workflow, waiting_for, runs, oldest): (String, String, i64, i64)| WaitingGroup {
        workflow,
        waiting_for,
        runs: runs as u64,
        oldest_started_at: RunId(oldest).time(),
    };
    Ok(rows.into_iter().map(group).collect())
}

/// The first groups, and how many runs of all the groups need attention.
async fn failures(store: &SqlStore, scope: Scope, window: Window) -> Result<(Vec<FailureGroup>, u64)> {
    let (needing_attention, by_caller) = (by_index("runs_needing_attention"), by_index("runs_by_caller"));
    let needy = format!("runs {needing_attention} WHERE {NEEDS_ATTENTION}");
    let failed_children_of = |callers: &str| {
        format!(
            "SELECT child.run_id, child.workflow_id, child.failed_action, child.error_code
             FROM {callers} AS caller {THEN_JOIN} runs AS child {by_caller} ON child.caller_run_id = caller.run_id
             WHERE failed_caller AND status IN ('Failed', 'TimedOut') AND disposition IS NULL"
        )
    };
    let (children, deeper) =
        (failed_children_of(&format!("(SELECT run_id FROM {needy})")), failed_children_of("below"));
    let mut query = Query::new(format!(
        "WITH RECURSIVE below (run_id, workflow_id, failed_action, error_code) AS ({children} UNION ALL {deeper}),
         parts (workflow_id, action, code, failed, unrecorded, attention, with_caller, last_run_id) AS (
             SELECT workflow_id, nullif(failed_action, ''), nullif(error_code, ''),
                    runs, CASE kind WHEN 'unrecorded' THEN runs ELSE 0 END, 0, 0, last_run_id"
    ));
    push_totals(&mut query, scope, window, REAL);
    query.push(" AND status IN ('Failed', 'TimedOut')");
    for (counts, runs) in [("count(*), 0", needy.as_str()), ("0, count(*)", "below WHERE true")] {
        query.push(format_args!(
            " UNION ALL SELECT workflow_id, failed_action, error_code, 0, 0, {counts}, max(run_id) FROM {runs}"
        ));
        push_workflow(&mut query, scope);
        query.push(" GROUP BY workflow_id, failed_action, error_code");
    }
    let order = "attention DESC, with_caller DESC, failed DESC, last_run_id DESC";
    query.push(format_args!(
        "),
          groups AS (
              SELECT workflow_id, action, code, CAST(sum(failed) AS BIGINT) AS failed,
                     CAST(sum(unrecorded) AS BIGINT) AS unrecorded, CAST(sum(attention) AS BIGINT) AS attention,
                     CAST(sum(with_caller) AS BIGINT) AS with_caller,
                     max(last_run_id) AS last_run_id, CAST(sum(sum(attention)) OVER () AS BIGINT) AS all_attention
              FROM parts GROUP BY workflow_id, action, code ORDER BY {order} LIMIT {MOST_GROUPS})
          SELECT name, groups.*, (SELECT error_message FROM runs WHERE run_id = last_run_id) AS message
          FROM groups {THEN_JOIN} workflows USING (workflow_id) ORDER BY {order}"
    ));
    let rows = query.build().fetch_all(&store.readers).await?;
    let count = |row: &DbRow, column: &str| row.try_get::<i64, _>(column).map(|count| count as u64);
    let all_attention = rows.first().map_or(Ok(0), |row| count(row, "all_attention"))?;
    let group = |row: &DbRow| {
        Ok(FailureGroup {
            workflow: row.try_get("name")?,
            action: row.try_get("action")?,
            code: row.try_get("code")?,
            message: row.try_get("message")?,
            runs: count(row, "failed")?,
            unrecorded: count(row, "unrecorded")?,
            attention: count(row, "attention")?,
            with_caller: count(row, "with_caller")?,
            latest_started_at: RunId(row.try_get("last_run_id")?).time(),
        })
    };
    Ok((rows.iter().map(group).collect::<Result<_>>()?, all_attention))
}
