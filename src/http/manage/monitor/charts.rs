use api::filter::{DispositionFilter, Filter};
use api::monitor::{Bucket, Counts, FailureGroup, Histogram, Overview, WaitingGroup, WorkflowActivity};
use axum::Json;
use axum::extract::State;
use connectors::Receivers;
use jiff::{SignedDuration, Timestamp};
use store::{Activity, Durations, RunFilter, Window};
use wdl::Status;

use super::filter::{Filtered, Period};
use crate::http::permission::View;
use crate::http::{ApiResult, Route, Shared, present};

const DEFAULT_SPAN: SignedDuration = SignedDuration::from_hours(24);

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/runs/histogram", View, "Count runs over time", read_histogram),
        Route::get("/overview", View, "Read the overview", read_overview),
    ]
}

async fn read_histogram(State(server): State<Shared>, Filtered(filter): Filtered) -> ApiResult<Json<Histogram>> {
    Ok(Json(histogram(server.store.histogram(&filter).await?)))
}

async fn read_overview(State(server): State<Shared>, Period(filter): Period) -> ApiResult<Json<Overview>> {
    let RunFilter { since, until, .. } = filter;
    let day_before = || until.unwrap_or_else(Timestamp::now).checked_sub(DEFAULT_SPAN).unwrap_or(Timestamp::MIN);
    let window = Window::covering(since.unwrap_or_else(day_before), until);
    let overview = server.store.overview(filter.workflow.as_deref(), window).await?;
    let unreceived = match filter.workflow {
        Some(_) => Vec::new(),
        None => Receivers::of(&server.engine.worker).all_unreceived(&*server.store).await?,
    };
    Ok(Json(Overview {
        histogram: histogram(overview.histogram),
        totals: counts(&overview.activity),
        attention: overview.attention,
        workflows: overview
            .activity
            .chunk_by(|one, next| one.workflow == next.workflow)
            .map(workflow_activity)
            .collect(),
        waiting: overview.waiting.into_iter().map(waiting_group).collect(),
        failures: overview.failures.into_iter().map(|group| failure_group(group, window, until.is_some())).collect(),
        unreceived: unreceived.into_iter().map(present::unreceived).collect(),
    }))
}

fn add(counts: &mut Counts, status: Status, runs: u64) {
    *match status {
        Status::Running | Status::Waiting => &mut counts.open,
        Status::Succeeded => &mut counts.succeeded,
        Status::Failed | Status::TimedOut => &mut counts.failed,
        Status::Cancelled | Status::Skipped => &mut counts.cancelled,
    } += runs;
}

fn counts(activity: &[Activity]) -> Counts {
    let mut counts = Counts::default();
    activity.iter().for_each(|activity| add(&mut counts, activity.status, activity.durations.runs));
    counts
}

fn histogram(store::Histogram { window, counts, partial }: store::Histogram) -> Histogram {
    let empty = |bucket| Bucket { start: window.bucket_start(bucket), counts: Counts::default() };
    let mut buckets: Vec<Bucket> = (0..window.buckets()).map(empty).collect();
    for (bucket, status, runs) in counts {
        add(&mut buckets[bucket].counts, status, runs);
    }
    let bucket_seconds = window.bucket_length().as_secs();
    Histogram { since: window.since(), until: window.until(), bucket_seconds, buckets, partial }
}

/// `activity` is of one workflow, and not empty.
fn workflow_activity(activity: &[Activity]) -> WorkflowActivity {
    let mut ended = Durations::default();
    activity.iter().filter(|activity| activity.status.is_final()).for_each(|activity| ended.add(activity.durations));
    let mean_duration_micros = (ended.total.as_micros() as u64).checked_div(ended.runs);
    WorkflowActivity {
        workflow: activity[0].workflow.clone(),
        counts: counts(activity),
        unrecorded: activity.iter().map(|activity| activity.unrecorded).sum(),
        mean_duration_micros,
        longest_duration_micros: mean_duration_micros.and(Some(ended.longest.as_micros() as u64)),
    }
}

fn waiting_group(group: store::WaitingGroup) -> WaitingGroup {
    let (workflow, waiting_for) = (Some(group.workflow.clone()), Some(group.waiting_for.clone()));
    WaitingGroup {
        workflow: group.workflow,
        reason: group.waiting_for,
        count: group.runs,
        oldest_start_time: group.oldest_started_at,
        filter: Filter { workflow, waiting_for, ..Filter::default() },
    }
}

/// Unless the window is `closed`, the filter has no end, so that its list stays live.
fn failure_group(group: store::FailureGroup, window: Window, closed: bool) -> FailureGroup {
    let (workflow, action, code) = (Some(group.workflow.clone()), group.action.clone(), group.code.clone());
    let mut filter = Filter { workflow, action, code, attention: group.attention > 0, ..Filter::default() };
    if !filter.attention {
        filter.status = vec![Status::Failed, Status::TimedOut];
        if group.with_caller > 0 {
            filter.disposition = Some(DispositionFilter::None);
        } else {
            (filter.since, filter.until) = (Some(window.since()), closed.then(|| window.until()));
        }
    }
    FailureGroup {
        workflow: group.workflow,
        action: group.action,
        code: group.code,
        message: group.message,
        count: group.runs,
        unrecorded: group.unrecorded,
        attention: group.attention,
        with_caller: group.with_caller,
        latest_start_time: group.latest_started_at,
        filter,
    }
}
