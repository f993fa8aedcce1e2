use std::ops::RangeInclusive;

use api::gate::{Activity, Gate, Resume, Usage};
use api::{List, path};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::NoContent;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use store::Ticket;
use wdl::GateSettings;

use super::refusable;
use crate::http::permission::{Operate, View};
use crate::http::reply::Saved;
use crate::http::{
    ApiError, ApiResult, Conditional, JsonBody, Route, Shared, Tagged, Top, audit, etag_header, present,
};

/// The store keeps a day of each gate's use.
const HOURS: RangeInclusive<u32> = 1..=24;
/// As many as an hour has minutes, so that a bucket is always whole minutes.
const BUCKETS: i32 = 60;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(path::GATES, View, "List the gates", list),
        Route::get("/gates/{gate}", View, "Read a gate", read),
        Route::put("/gates/{gate}", Operate, "Save a gate", save),
        Route::post("/gates/{gate}/pause", Operate, "Pause a gate", pause),
        Route::post("/gates/{gate}/resume", Operate, "Resume a gate", resume),
        Route::delete("/gates/{gate}", Operate, "Delete a gate", delete),
        Route::get("/gates/{gate}/activity", View, "Read a gate's holders, queue and use", read_activity),
    ]
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<List<Gate>>> {
    let gates = server.store.gates().await?;
    Ok(Json(List { value: gates.into_iter().map(present::gate).collect(), next_link: None }))
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Tagged<Gate>> {
    let gate = present::gate(server.engine.operator.gate(&name).await?);
    Ok((etag_header(&gate.properties.etag), Json(gate)))
}

// `GateSettings::from_value` reads it as leniently as it reads host.json.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
struct GateBody(#[schemars(with = "GateSettings")] Value);

async fn save(
    server: State<Shared>,
    name: Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(GateBody(body)): JsonBody<GateBody>,
) -> ApiResult<Saved<Tagged<Gate>>> {
    let settings = GateSettings::from_value(&body).map_err(|message| ApiError::bad_request("InvalidGate", message))?;
    audit::note(&json!(settings).to_string());
    let is_new = server.engine.operator.save_gate(&name, &settings, &precondition).await?;
    Ok(Saved { is_new, reply: read(server, name).await? })
}

async fn pause(
    server: State<Shared>,
    name: Path<String>,
    Conditional(precondition): Conditional,
) -> ApiResult<Tagged<Gate>> {
    server.engine.operator.pause_gate(&name, &precondition).await?;
    read(server, name).await
}

async fn resume(
    server: State<Shared>,
    name: Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(Resume { limit }): JsonBody<Resume>,
) -> ApiResult<Tagged<Gate>> {
    audit::note(&limit.map(|limit| format!("With a limit of {limit}")).unwrap_or_default());
    server.engine.operator.resume_gate(&name, limit, &precondition).await?;
    read(server, name).await
}

#[derive(Deserialize, JsonSchema)]
struct DeleteQuery {
    /// With true, even one that has waiters.
    #[serde(default)]
    force: bool,
    /// Even one that has waiters, up to this many.
    waiting: Option<u64>,
}

async fn delete(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(DeleteQuery { force, waiting }): Query<DeleteQuery>,
    Conditional(precondition): Conditional,
) -> ApiResult<NoContent> {
    let most_waiting = waiting.unwrap_or(if force { u64::MAX } else { 0 });
    match server.engine.operator.delete_gate(&name, most_waiting, &precondition).await {
        Err(engine::Error::Conflict { .. }) if waiting.is_some() => {
            let message = format!("More calls are waiting at the gate '{name}' than when it was read.");
            Err(store::Error::PreconditionFailed(message).into())
        }
        deleted => Ok(deleted.map(|()| NoContent)?),
    }
}

#[derive(Deserialize, JsonSchema)]
struct ActivityQuery {
    /// How far back to go, from 1 to 24.
    hours: Option<u32>,
}

async fn read_activity(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(query): Query<ActivityQuery>,
    Top(top): Top,
    headers: HeaderMap,
) -> ApiResult<Json<Activity>> {
    let hours = query.hours.unwrap_or(*HOURS.start());
    if !HOURS.contains(&hours) {
        let message = format!("'hours' must be from {} to {}.", HOURS.start(), HOURS.end());
        return Err(ApiError::bad_request("InvalidQuery", message));
    }
    // A page may ask about a gate that someone has just deleted.
    refusable(&headers, activity(&server, &name, hours, top as u32).await)
}

async fn activity(server: &Shared, name: &str, hours: u32, top: u32) -> ApiResult<Activity> {
    let (store, gate) = (&server.store, server.engine.operator.gate(name).await?.id);
    let (holders, waiters): (Vec<Ticket>, Vec<Ticket>) =
        store.tickets_at(gate, top).await?.into_iter().partition(|ticket| ticket.granted_at.is_some());

    let (time, length) = (Timestamp::now(), SignedDuration::from_mins(hours.into()));
    let last =
        Timestamp::UNIX_EPOCH + SignedDuration::from_secs(time.as_second() / length.as_secs() * length.as_secs());
    let empty = |before: i32| Usage { start: last - length * before, ..Usage::default() };
    let mut buckets: Vec<Usage> = (0..BUCKETS).rev().map(empty).collect();
    for minute in store.gate_use(gate, buckets[0].start).await? {
        if let Some(bucket) = buckets.iter_mut().rfind(|bucket| bucket.start <= minute.start) {
            bucket.add(&present::gate_usage(&minute));
        }
    }
    Ok(Activity {
        time,
        holders: holders.into_iter().map(|ticket| present::gate_call(ticket, None)).collect(),
        queue: waiters.into_iter().zip(1..).map(|(ticket, place)| present::gate_call(ticket, Some(place))).collect(),
        bucket_seconds: length.as_secs().unsigned_abs(),
        buckets,
    })
}
