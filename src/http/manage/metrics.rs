//! Prometheus metrics: this worker's own counts, and gauges of the store that all workers share.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use engine::{Budget, Engine};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{IntGaugeVec, Opts, TEXT_FORMAT, TextEncoder};

use super::Route;
use crate::http::media::Metrics;
use crate::http::permission::View;
use crate::http::reply::Raw;
use crate::http::{ApiError, ApiResult, Shared};

pub fn routes() -> Vec<Route> {
    vec![Route::get("/metrics", View, "Read the metrics, as Prometheus text", metrics)]
}

async fn metrics(State(server): State<Shared>) -> ApiResult<Raw<Metrics>> {
    let mut families = [server.engine.worker.metrics.collect(), gauges(&server.engine, &*server.store).await?].concat();
    families.retain(|family| !family.get_metric().is_empty());
    let text = TextEncoder::new().encode_to_string(&families).map_err(ApiError::internal)?;
    Ok(Raw(Metrics, ([(CONTENT_TYPE, TEXT_FORMAT)], text).into_response()))
}

async fn gauges(engine: &Engine, store: &dyn store::Store) -> ApiResult<Vec<MetricFamily>> {
    let (mut open_runs, mut messages, mut calls, mut limits) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut pauses = Vec::new();
    for workflow in engine.registry().iter() {
        open_runs.push(([workflow.name.to_string()], store.open_run_count(workflow.id).await?.into()));
    }
    for queue in store.queues().await? {
        let store::Depth { active, locked, scheduled, deferred, dead_lettered, .. } =
            store.queue_depth(queue.id).await?;
        let states = ["active", "locked", "scheduled", "deferred", "deadLettered"].into_iter();
        let counts = states.zip([active, locked, scheduled, deferred, dead_lettered]);
        messages.extend(counts.map(|(state, count)| ([queue.name.clone(), state.into()], count)));
    }
    for gate in store.gates().await? {
        let counts = [("held", gate.held), ("waiting", gate.waiting)];
        calls.extend(counts.map(|(state, count)| ([gate.name.clone(), state.into()], count)));
        pauses.push(([gate.name.clone()], gate.is_paused.into()));
        limits.push(([gate.name], gate.settings.limit.into()));
    }
    let (attention, size) = (vec![([], store.attention_count().await?)], vec![([], store.size().await?)]);
    let [budget, used, waiting] =
        [Budget::limit, Budget::used, Budget::waiting].map(|of| of(&engine.worker.budget) as u64);
    Ok([
        gauge("millrace_open_runs", "Runs that have not ended.", ["workflow"], open_runs)?,
        gauge("millrace_runs_needing_attention", "Failed, and neither resubmitted nor dismissed.", [], attention)?,
        gauge("millrace_queue_messages", "Messages in a built-in queue.", ["queue", "state"], messages)?,
        gauge("millrace_gate_calls", "Calls that hold a gate's slots or wait for one.", ["gate", "state"], calls)?,
        gauge("millrace_gate_limit", "A gate's slots.", ["gate"], limits)?,
        gauge("millrace_gate_paused", "1 while a gate lets no call pass.", ["gate"], pauses)?,
        gauge("millrace_memory_budget_bytes", "This worker's memory budget.", [], vec![([], budget)])?,
        gauge("millrace_memory_budget_used_bytes", "How much of it is taken.", [], vec![([], used)])?,
        gauge("millrace_memory_budget_waiting", "Pieces of work that wait for room in it.", [], vec![([], waiting)])?,
        gauge("millrace_store_bytes", "The size of the database.", [], size)?,
    ]
    .concat())
}

fn gauge<const N: usize>(
    name: &str,
    help: &str,
    labels: [&str; N],
    values: Vec<([String; N], u64)>,
) -> ApiResult<Vec<MetricFamily>> {
    let gauge = IntGaugeVec::new(Opts::new(name, help), &labels).map_err(ApiError::internal)?;
    values.iter().for_each(|(labels, value)| gauge.with_label_values(labels).set(value.cast_signed()));
    Ok(gauge.collect())
}
