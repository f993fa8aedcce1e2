//! Server-sent events that say only what kind of thing changed. Pages fetch the rest, so a slow one misses nothing.

use std::time::Duration;

use api::monitor::Change;
use api::path;
use axum::extract::State;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use crate::http::media::Changes;
use crate::http::permission::View;
use crate::http::reply::Raw;
use crate::http::{Route, Shared};

const LEAST_INTERVAL: Duration = Duration::from_millis(250);

pub fn routes() -> Vec<Route> {
    vec![Route::get(path::EVENTS, View, "Follow changes as server-sent events", events)]
}

async fn events(State(server): State<Shared>) -> Raw<Changes> {
    let rounds = stream::unfold((server.store.changes(), Instant::now()), |(mut changes, due)| async move {
        sleep_until(due).await;
        let changed = changes.next().await?;
        Some((stream::iter(changed.into_iter().filter_map(present)), (changes, Instant::now() + LEAST_INTERVAL)))
    });
    let mut stopping = server.stopping.subscribe();
    let stopped = async move { _ = stopping.wait_for(|stopping| *stopping).await };
    // A project's file that breaks or is mended changes nothing in the store.
    let mut reports = server.project.clone();
    reports.mark_unchanged();
    let loads = stream::unfold(reports, |mut reports| async move {
        reports.changed().await.ok().map(|()| (Change::Workflows, reports))
    });
    let events =
        stream::select(rounds.flatten(), loads).map(|change| Event::default().json_data(change)).take_until(stopped);
    // nginx would otherwise hold the events back.
    Raw(Changes, ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

fn present(change: store::Change) -> Option<Change> {
    Some(match change {
        store::Change::Runs => Change::Runs,
        store::Change::Workflows => Change::Workflows,
        store::Change::Triggers => Change::Triggers,
        store::Change::Operations => Change::Operations,
        store::Change::Gates => Change::Gates,
        store::Change::Queues => Change::Queues,
        store::Change::Workers => Change::Workers,
        store::Change::Access => Change::Access,
        store::Change::Drafts => Change::Drafts,
        // Only for workers.
        store::Change::Work | store::Change::Signals | store::Change::Orders => return None,
    })
}
