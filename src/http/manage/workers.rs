use std::time::Duration;

use api::worker::{Drain, Worker};
use api::{List, path};
use axum::Json;
use axum::extract::{Path, State};

use crate::cli::duration;
use crate::http::permission::{Operate, View};
use crate::http::{ApiError, ApiResult, Conditional, JsonBody, Route, Shared, Tagged, audit, etag_header, present};

const LONGEST_DRAIN_HOURS: u64 = 31 * 24;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(path::WORKERS, View, "List the workers", list),
        Route::get("/workers/{worker}", View, "Read a worker", read),
        Route::post("/workers/{worker}/drain", Operate, "Drain a worker", drain),
        Route::post("/workers/{worker}/activate", Operate, "Activate a worker", activate),
    ]
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<List<Worker>>> {
    let workers = server.store.workers().await?;
    Ok(Json(List { value: workers.into_iter().map(present::worker).collect(), next_link: None }))
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Tagged<Worker>> {
    let worker = present::worker(server.engine.operator.worker(&name).await?);
    Ok((etag_header(&worker.properties.etag), Json(worker)))
}

async fn drain(
    server: State<Shared>,
    name: Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(order): JsonBody<Drain>,
) -> ApiResult<Tagged<Worker>> {
    let time = order.time.as_deref().map_or(Ok(server.drain_time), drain_time)?;
    server.engine.operator.drain_worker(&name, time, &precondition).await?;
    audit::note(&format!("Within {time:?}"));
    read(server, name).await
}

fn drain_time(text: &str) -> ApiResult<Duration> {
    duration(text).ok().filter(|time| *time <= Duration::from_hours(LONGEST_DRAIN_HOURS)).ok_or_else(|| {
        ApiError::invalid_content(format!(
            "'time' must be a duration such as 30s, 5m or 8h, and at most {LONGEST_DRAIN_HOURS}h, not '{text}'."
        ))
    })
}

async fn activate(
    server: State<Shared>,
    name: Path<String>,
    Conditional(precondition): Conditional,
) -> ApiResult<Tagged<Worker>> {
    server.engine.operator.activate_worker(&name, &precondition).await?;
    read(server, name).await
}
