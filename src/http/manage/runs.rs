use api::run::{Cancel, RUN_ID_HEADER, Run, RunProperties, Start, Started};
use api::{List, Permission};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue};
use engine::{ActionView, Fired, Firing};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use store::{RunFilter, RunId};
use wdl::plan::Plan;

use super::lookup::{Known, Published, StoredRun};
use super::notes::note;
use crate::http::message::Incoming;
use crate::http::permission::{Operate, View};
use crate::http::present::{self, RunView};
use crate::http::reply::Accepted;
use crate::http::{
    ApiError, ApiResult, Base, Caller, Conditional, FilteredPaging, JsonBody, Route, Shared, audit, invoke,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/workflows/{workflow}/runs", View, "List a workflow's runs", list),
        Route::post("/workflows/{workflow}/runs", Operate, "Start a run", start),
        Route::get("/workflows/{workflow}/runs/{run}", View, "Read a run", read),
        Route::post("/workflows/{workflow}/runs/{run}/cancel", Operate, "Cancel a run", cancel),
    ]
}

async fn list(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    workflow: Known,
    paging: FilteredPaging,
) -> ApiResult<Json<List<Run>>> {
    let engine = &server.engine;
    if paging.filter().client_tracking_id.is_some() {
        caller.require(Permission::ReadPayloads)?;
    }
    if paging.filter().statuses.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Json(List { value: Vec::new(), next_link: None }));
    }
    let filter = RunFilter {
        workflow: Some(workflow.name),
        statuses: paging.filter().statuses.clone().unwrap_or_default(),
        since: paging.filter().since,
        until: paging.before(),
        tracking_id: paging.filter().client_tracking_id.clone(),
        ..RunFilter::default()
    };
    let mut runs = Vec::new();
    for listed in server.store.list_runs(&filter, paging.token()?, paging.top + 1).await? {
        // Azure's clients read a run's outcome from this list, so each run is given whole.
        match present::run(&server, &base, &listed.run, caller.sight(), |_, _| Ok(())).await {
            Ok(run) => runs.push(run),
            Err(engine::Error::NoRun) => runs.push(present::run_summary(engine, &listed.run, [])),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Json(paging.page(runs, |last| last.name.clone())))
}

#[derive(Deserialize, JsonSchema)]
struct Expansion {
    /// properties/actions, workflow/properties, or both with a comma.
    #[serde(rename = "$expand", default)]
    parts: String,
}

impl Expansion {
    fn has(&self, part: &str) -> bool {
        self.parts.split(',').any(|asked| asked.trim().eq_ignore_ascii_case(part))
    }
}

async fn read(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    StoredRun(row): StoredRun,
    Query(expansion): Query<Expansion>,
) -> ApiResult<Json<Run>> {
    let engine = &server.engine;
    let has_actions = expansion.has("properties/actions");
    let expand = move |view: &RunView, properties: &mut RunProperties| {
        let named = |action: &ActionView| (view.name_of(action.place.action).to_owned(), view.properties(action));
        let summaries = has_actions.then(|| view.summaries()).transpose()?;
        properties.actions = summaries.map(|summaries| summaries.iter().map(named).collect());
        Ok(())
    };
    let mut run = present::run(&server, &base, &row, caller.sight(), expand).await?;
    if expansion.has("workflow/properties") {
        let version = engine.workflows.version(row.version).await?;
        run.properties.workflow.properties = Some(present::version(engine, &version, caller.role));
    }
    Ok(Json(run))
}

async fn cancel(
    State(server): State<Shared>,
    caller: Caller,
    StoredRun(run): StoredRun,
    JsonBody(request): JsonBody<Cancel>,
) -> ApiResult<()> {
    Ok(server.engine.worker.cancel(run.id, &caller.name, note(request.note)?.as_deref()).await?)
}

async fn start(
    State(server): State<Shared>,
    caller: Caller,
    Published(workflow): Published,
    Conditional(precondition): Conditional,
    JsonBody(start): JsonBody<Start>,
) -> ApiResult<Json<Started>> {
    workflow.check(&precondition)?;
    let (engine, version) = (&server.engine, &workflow.version);
    let trigger = chosen_trigger(version.plan(), &start)?;
    let recorded = workflow.keeps_history;
    let mut response = None;
    let runs = if invoke::accepts(&version.plan().triggers[trigger]).is_err() {
        engine.triggers.run_now(&workflow, trigger).await?
    } else {
        // Nothing else will ever show how an unrecorded run went.
        let firing = incoming(start)?.firing(engine, version, trigger).await;
        let firing = firing.inspect_err(|refusal| invoke::note_refusal(&server, &workflow, trigger, refusal))?;
        let firing = Firing { caller_waits: !recorded, ..firing };
        match engine.worker.fire(&workflow, firing).await? {
            Fired::Started(started) => {
                if let Some(answer) = started.answer {
                    let answer = invoke::wait(answer, engine.registry().settings.host.http.request_timeout).await?;
                    let masked = |name, value: &expr::Value| answer.secrecy.member(name).masked(value, caller.sight());
                    let (headers, body) =
                        (masked("headers", &answer.headers), answer.body.as_ref().map(|it| masked("body", it)));
                    response = Some(json!({"statusCode": answer.status, "headers": headers, "body": body}));
                }
                vec![started.run]
            }
            Fired::Split(runs) => runs,
            Fired::Skipped(_) | Fired::Stale => Vec::new(),
        }
    };
    let runs: Vec<_> = runs.iter().map(RunId::to_string).collect();
    audit::note(&runs.join(", "));
    Ok(Json(Started { runs, recorded, response }))
}

pub fn chosen_trigger(plan: &Plan, start: &Start) -> ApiResult<usize> {
    match &start.trigger {
        Some(name) => plan.trigger_id(name).ok_or_else(|| ApiError::no_trigger(name)),
        None if plan.triggers.is_empty() => Err(ApiError::bad_request("WorkflowHasNoTrigger", "Add a trigger first.")),
        None => Ok(0),
    }
}

/// The request that a start stands for.
pub fn incoming(start: Start) -> ApiResult<Incoming<'static>> {
    let content_type = HeaderValue::try_from(start.content_type.as_deref().unwrap_or("application/json"))
        .map_err(|_| ApiError::invalid_content("'contentType' is not a valid header value."))?;
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type)]);
    Ok(Incoming { headers, body: start.body.unwrap_or_default().into(), ..Incoming::default() })
}

/// A 202 with no body, whose header names the run if one was started.
pub type RunAccepted = Accepted<(Option<[(&'static str, String); 1]>, ())>;

pub fn accepted(run: Option<RunId>) -> RunAccepted {
    Accepted((run.map(|run| [(RUN_ID_HEADER, run.to_string())]), ()))
}
