use std::collections::HashMap;

use api::version::Version;
use api::{List, Role, path};
use axum::Json;
use axum::extract::{Path, State};
use engine::Engine;
use store::VersionId;

use super::lookup::Known;
use crate::http::permission::View;
use crate::http::{ApiResult, Caller, Paging, Route, Shared, present};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/workflows/{workflow}/versions", View, "List a workflow's versions", list),
        Route::get("/workflows/{workflow}/versions/{version}", View, "Read a version", read),
    ]
}

async fn list(
    State(server): State<Shared>,
    caller: Caller,
    workflow: Known,
    paging: Paging,
) -> ApiResult<Json<List<Version>>> {
    let engine = &server.engine;
    let newest = paging.token::<u32>()?.map(|last| last.saturating_sub(1));
    let run_counts = run_counts(&server, &workflow).await?;
    let mut versions = Vec::new();
    for stored in server.store.versions(workflow.id, newest, paging.top as u32 + 1).await? {
        versions.push(resource(engine, &*engine.workflows.version(stored.id).await?, &run_counts, caller.role));
    }
    Ok(Json(paging.page(versions, |last| last.name.clone())))
}

async fn read(
    State(server): State<Shared>,
    caller: Caller,
    workflow: Known,
    Path((_, name)): Path<(String, String)>,
) -> ApiResult<Json<Version>> {
    let number = name.parse().map_err(|_| engine::Error::NoVersion)?;
    let version = server.engine.workflows.numbered_version(workflow.id, number).await?;
    Ok(Json(resource(&server.engine, &version, &run_counts(&server, &workflow).await?, caller.role)))
}

async fn run_counts(server: &Shared, workflow: &Known) -> ApiResult<HashMap<VersionId, u64>> {
    Ok(server.store.run_counts(workflow.id).await?.into_iter().collect())
}

fn resource(engine: &Engine, version: &engine::Version, run_counts: &HashMap<VersionId, u64>, role: Role) -> Version {
    let mut properties = present::version(engine, version, role);
    properties.run_count = Some(run_counts.get(&version.id).copied().unwrap_or(0));
    let name = properties.version.clone();
    Version { id: path::version(&version.workflow_name, &name), name, kind: present::VERSION_TYPE.into(), properties }
}
