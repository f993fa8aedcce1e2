use api::trigger::{CallbackUrl, History, HistoryProperties, KeyChoice, KeyType, Refused, Schema};
use api::trigger::{Trigger, TriggerProperties};
use api::{Fault, List, path};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use engine::KeyKind;
use store::{HistoryEntry, HistoryQuery, RunId};
use wdl::Status;
use wdl::plan::TriggerSource;

use super::lookup::{NamedTrigger, Published};
use super::runs::{RunAccepted, accepted};
use crate::http::address::{self, Signature};
use crate::http::permission::{Operate, ReadPayloads, View};
use crate::http::present::{self, Links};
use crate::http::{ApiError, ApiResult, Base, Caller, Conditional, FilteredPaging, JsonBody, Route, Server, Shared};
use crate::http::{audit, invoke, relative_path};

pub fn routes() -> Vec<Route> {
    let trigger = |below: &str| format!("/workflows/{{workflow}}/triggers/{{trigger}}{below}");
    vec![
        Route::get("/workflows/{workflow}/triggers", View, "List a workflow's triggers", list),
        Route::get("/workflows/{workflow}/triggers/{trigger}", View, "Read a trigger", read),
        Route::post(trigger("/listCallbackUrl"), ReadPayloads, "Get a trigger's signed address", callback_url),
        Route::post(trigger("/run"), Operate, "Run a trigger", run),
        Route::get(trigger("/schemas/{format}"), View, "Read a trigger's request schema", schema),
        Route::get(trigger("/histories"), View, "List a trigger's history", histories),
        Route::get(trigger("/histories/{history}"), View, "Read an entry of a trigger's history", history),
    ]
}

async fn list(State(server): State<Shared>, Published(workflow): Published) -> ApiResult<Json<List<Trigger>>> {
    let mut value = Vec::new();
    for index in 0..workflow.version.plan().triggers.len() {
        value.push(resource(&server, &NamedTrigger(workflow.clone(), index)).await?);
    }
    Ok(Json(List { value, next_link: None }))
}

async fn read(State(server): State<Shared>, trigger: NamedTrigger) -> ApiResult<Json<Trigger>> {
    Ok(Json(resource(&server, &trigger).await?))
}

async fn resource(server: &Server, trigger: &NamedTrigger) -> ApiResult<Trigger> {
    let NamedTrigger(workflow, index) = trigger;
    let (name, times) = (&trigger.plan().name, server.engine.triggers.times(workflow, *index).await?);
    let properties = TriggerProperties {
        provisioning_state: "Succeeded".into(),
        created_time: workflow.created_at,
        changed_time: workflow.changed_at,
        state: present::state(workflow.enabled),
        status: times.status,
        last_execution_time: times.last,
        next_execution_time: times.next,
        recurrence: trigger.plan().recurrence.as_ref().and_then(wdl::Template::constant),
        workflow: present::version_reference(&workflow.name, workflow.version.number),
    };
    Ok(Trigger {
        id: path::trigger(&workflow.name, name),
        name: name.clone(),
        kind: "workflows/triggers".into(),
        properties,
    })
}

pub fn key_kind(key: KeyType) -> KeyKind {
    match key {
        KeyType::Primary => KeyKind::Primary,
        KeyType::Secondary => KeyKind::Secondary,
    }
}

async fn callback_url(
    Base(base): Base,
    trigger: NamedTrigger,
    JsonBody(choice): JsonBody<KeyChoice>,
) -> ApiResult<Json<CallbackUrl>> {
    let (workflow, trigger) = (&trigger.0, trigger.plan());
    let (method, pattern) = invoke::accepts(trigger)?;
    let key = key_kind(choice.key_type.unwrap_or_default());
    let signature = Signature::for_trigger(workflow, &trigger.name, key, choice.not_after);
    let base_path = address::trigger(&base, &workflow.name, &trigger.name);
    let relative = pattern.map(|pattern| format!("/{}", pattern.trim_start_matches('/')));
    Ok(Json(CallbackUrl {
        value: path::with_query(base_path.clone() + relative.as_deref().unwrap_or_default(), signature.queries()),
        method: method.unwrap_or("POST").to_owned(),
        base_path,
        relative_path: relative,
        relative_path_parameters: pattern.map(relative_path::parameter_names),
        queries: signature.queries().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
    }))
}

async fn run(
    State(server): State<Shared>,
    NamedTrigger(workflow, index): NamedTrigger,
    Conditional(precondition): Conditional,
) -> ApiResult<RunAccepted> {
    workflow.check(&precondition)?;
    let run = server.engine.triggers.run_now(&workflow, index).await?.first().copied();
    audit::note(&run.map(|run| format!("Started {run}")).unwrap_or_default());
    Ok(accepted(run))
}

async fn schema(
    trigger: NamedTrigger,
    Path((_, _, format)): Path<(String, String, String)>,
) -> ApiResult<Json<Schema>> {
    if !format.eq_ignore_ascii_case("json") {
        return Err(ApiError::new(StatusCode::NOT_FOUND, "NotFound", "A trigger's schema is at schemas/json."));
    }
    let content = match &trigger.plan().source {
        TriggerSource::Request { schema: Some(schema), .. } => schema.to_string(),
        _ => "{}".to_owned(),
    };
    Ok(Json(Schema { title: trigger.plan().name.clone(), content }))
}

async fn histories(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    trigger: NamedTrigger,
    paging: FilteredPaging,
) -> ApiResult<Json<List<History>>> {
    let filter = paging.filter();
    if filter.client_tracking_id.is_some() {
        return Err(ApiError::bad_request("InvalidFilter", "Trigger histories can't be filtered by clientTrackingId."));
    }
    let mut query = HistoryQuery::newest(trigger.0.id, &trigger.plan().name, paging.top as u32 + 1);
    let ends = [paging.token()?, paging.before().map(RunId::earliest_at)];
    query.ids = filter.since.map_or(query.ids.start, RunId::earliest_at)
        ..ends.into_iter().flatten().fold(query.ids.end, Ord::min);

    server.engine.worker.flush_refusals().await;
    let mut entries = Vec::new();
    for status in filter.statuses.as_ref().map_or(vec![None], |statuses| statuses.iter().copied().map(Some).collect()) {
        entries.extend(server.store.trigger_history(&HistoryQuery { status, ..query.clone() }).await?);
    }
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.id()));
    let histories = entries.iter().map(|entry| history_resource(&server, &base, &caller, &trigger, entry)).collect();
    Ok(Json(paging.page(histories, |last| last.name.clone())))
}

async fn history(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    trigger: NamedTrigger,
    Path((_, _, name)): Path<(String, String, String)>,
) -> ApiResult<Json<History>> {
    let missing = || ApiError::not_found("WorkflowTriggerHistoryNotFound", "The trigger has no such history.");
    let id: RunId = name.parse().map_err(|_| missing())?;
    let query = HistoryQuery {
        ids: id..RunId(id.0.saturating_add(1)),
        ..HistoryQuery::newest(trigger.0.id, &trigger.plan().name, 1)
    };
    let entry = server.store.trigger_history(&query).await?.pop().ok_or_else(missing)?;
    Ok(Json(history_resource(&server, &base, &caller, &trigger, &entry)))
}

fn history_resource(
    server: &Server,
    base: &Base,
    caller: &Caller,
    trigger: &NamedTrigger,
    entry: &HistoryEntry,
) -> History {
    let (workflow, name) = (&trigger.0, entry.id().to_string());
    let mut properties = HistoryProperties {
        start_time: entry.id().time(),
        end_time: Some(entry.id().time()),
        scheduled_time: None,
        status: Status::Succeeded,
        code: None,
        error: None,
        fired: false,
        tracking_id: name.clone(),
        correlation: None,
        inputs_link: None,
        outputs_link: None,
        run: None,
        refused: None,
    };
    match entry {
        HistoryEntry::Fired(run) => {
            properties.scheduled_time = run.scheduled_at;
            properties.code = Some("OK".into());
            properties.fired = true;
            properties.correlation = Some(present::correlation(run));
            (properties.inputs_link, properties.outputs_link) =
                Links::new(&server.engine, base, &workflow.public_id, run.id, caller.sight()).trigger(trigger.plan());
            let id = path::run(&workflow.name, &name);
            properties.run = Some(api::Reference { id, name: name.clone(), kind: present::RUN_TYPE.into() });
        }
        HistoryEntry::Missed(miss) => {
            properties.scheduled_time = miss.scheduled_at;
            properties.status = miss.status;
            properties.code = Some(miss.code.clone());
            properties.error = Some(Fault { code: miss.code.clone(), message: miss.reason.clone() });
        }
        HistoryEntry::Refused(refusal) => {
            properties.status = refusal.status;
            properties.code = Some(refusal.code.clone());
            properties.error = Some(Fault { code: refusal.code.clone(), message: refusal.reason.clone() });
            properties.refused = Some(Refused { calls: refusal.calls, since: refusal.first_at });
        }
    }
    let id = format!("{}/{name}", path::histories(&workflow.name, &trigger.plan().name));
    History { id, name, kind: "workflows/triggers/histories".into(), properties }
}
