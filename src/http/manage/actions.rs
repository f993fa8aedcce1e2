//! A run's actions, their repetitions in loops, and the calls that they made.

use std::collections::HashMap;

use api::Permission::{ReadPayloads, View};
use api::action::{
    Action, ActionProperties, LoopPosition, ReceivedResponse, Records, RequestHistory, RequestHistoryProperties,
    SentRequest,
};
use api::{List, path};
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::{Extension, Json};
use engine::{ActionView, History, Iteration, Payload, Place};
use serde::Deserialize;
use wdl::plan::ActionId;

use super::lookup::StoredRun;
use crate::http::present::{self, Part, RunView};
use crate::http::{ApiError, ApiResult, Base, Caller, Paging, Route, Shared, address};

pub fn routes() -> Vec<Route> {
    let action = |below: &str| format!("/workflows/{{workflow}}/runs/{{run}}/actions/{{action}}{below}");
    vec![
        Route::get("/workflows/{workflow}/runs/{run}/records", View, "Read every action's record at once", records)
            .query("at", "The iteration to show of a loop, as loop:index. May be repeated")
            .gives::<Records>(),
        Route::get("/workflows/{workflow}/runs/{run}/actions", View, "List a run's actions", list)
            .odata()
            .gives::<List<Action>>(),
        Route::get(action(""), View, "Read an action", read).gives::<Action>(),
        Route::get(action("/repetitions"), View, "List an action's repetitions in loops", repetitions)
            .odata()
            .gives::<List<Action>>(),
        Route::get(action("/repetitions/{repetition}"), View, "Read a repetition", read).gives::<Action>(),
        Route::get(action("/scopeRepetitions"), View, "List a loop's iterations", iterations)
            .odata()
            .query("within", "An iteration of each outer loop, such as 000002-000000")
            .gives::<List<Action>>(),
        Route::get(action("/scopeRepetitions/{repetition}"), View, "Read an iteration", iteration).gives::<Action>(),
        Route::get(action("/requestHistories"), ReadPayloads, "List an action's HTTP calls", request_histories)
            .paged()
            .gives::<List<RequestHistory>>(),
        Route::get(
            action("/repetitions/{repetition}/requestHistories"),
            ReadPayloads,
            "List a repetition's HTTP calls",
            request_histories,
        )
        .paged()
        .gives::<List<RequestHistory>>(),
    ]
}

/// The `{run}`, with its journal read.
struct Opened {
    server: Shared,
    caller: Caller,
    base: Base,
    row: store::Run,
    history: History,
}

impl FromRequestParts<Shared> for Opened {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let StoredRun(row) = StoredRun::from_request_parts(parts, server).await?;
        let history = server.engine.history(row.id).await?;
        let Extension(caller) = Extension::from_request_parts(parts, server).await.map_err(ApiError::internal)?;
        Ok(Self { server: server.clone(), caller, base: Base::of(server, &parts.headers), row, history })
    }
}

impl Opened {
    fn view(&self) -> RunView<'_> {
        RunView::new(&self.server.engine, &self.base, &self.row, &self.history)
    }
}

#[derive(Deserialize)]
struct Named {
    action: String,
    repetition: Option<String>,
}

impl Named {
    fn place(&self, history: &History) -> ApiResult<Place> {
        let indexes = self.repetition.as_deref().map_or(Some(Vec::new()), address::repetition_indexes);
        let place = history.version.plan().action_id(&self.action).zip(indexes);
        place.map(|(action, indexes)| Place { action, indexes }).ok_or_else(|| self.missing())
    }

    fn record(&self, history: &History) -> ApiResult<ActionView> {
        let place = self.place(history)?;
        let record = if place.indexes.is_empty() { history.summary(place.action) } else { history.action(&place) };
        record.ok_or_else(|| self.missing())
    }

    fn missing(&self) -> ApiError {
        let repetition = self.repetition.as_ref().map(|name| format!(" at {name}")).unwrap_or_default();
        ApiError::not_found(
            "WorkflowRunActionNotFound",
            format!("The run has no record of '{}'{repetition}.", self.action),
        )
    }
}

/// An action, or with indexes a member of one of its lists.
fn resource(view: &RunView, place: &Place, list: &str, properties: ActionProperties) -> Action {
    let action = view.name_of(place.action);
    let id = path::action(&view.row.workflow_name, &view.row.id.to_string(), action);
    if place.indexes.is_empty() {
        return Action { id, name: action.to_owned(), kind: "workflows/runs/actions".into(), properties };
    }
    let name = path::repetition_name(&place.indexes);
    Action { id: format!("{id}/{list}/{name}"), name, kind: format!("workflows/runs/actions/{list}"), properties }
}

fn action_resource(view: &RunView, action: &ActionView) -> Action {
    resource(view, &action.place, "repetitions", view.properties(action))
}

fn action_page(run: &Opened, paging: &Paging, all: impl Iterator<Item = ActionView>) -> ApiResult<Json<List<Action>>> {
    let view = run.view();
    let matching = all.filter(|action| paging.filter.matches(action.status, action.started_at));
    Ok(run.caller.shown(paging.slice(matching, |action| action_resource(&view, &action))?))
}

async fn list(run: Opened, paging: Paging) -> ApiResult<Json<List<Action>>> {
    action_page(&run, &paging, run.view().summaries())
}

async fn read(run: Opened, Path(named): Path<Named>) -> ApiResult<Json<Action>> {
    Ok(run.caller.shown(action_resource(&run.view(), &named.record(&run.history)?)))
}

async fn repetitions(run: Opened, Path(named): Path<Named>, paging: Paging) -> ApiResult<Json<List<Action>>> {
    let places = run.history.repetitions(named.place(&run.history)?.action);
    let in_loops = places.iter().filter(|place| !place.indexes.is_empty());
    action_page(&run, &paging, in_loops.filter_map(|place| run.history.action(place)))
}

#[derive(Deserialize)]
struct Within {
    within: Option<String>,
}

/// Of a loop, its iterations. Of any other container, its repetitions in the loops around it.
async fn iterations(
    run: Opened,
    Path(named): Path<Named>,
    Query(Within { within }): Query<Within>,
    paging: Paging,
) -> ApiResult<Json<List<Action>>> {
    let view = run.view();
    let outer = Named { repetition: within, ..named }.place(&run.history)?;
    let matching = scope_repetitions(&view, &outer)
        .filter(|(_, iteration)| paging.filter.matches(iteration.status, iteration.started_at));
    Ok(run.caller.shown(paging.slice(matching, |(place, iteration)| iteration_resource(&view, &place, &iteration))?))
}

async fn iteration(run: Opened, Path(named): Path<Named>) -> ApiResult<Json<Action>> {
    let (view, wanted) = (run.view(), named.place(&run.history)?);
    let (place, iteration) =
        scope_repetitions(&view, &wanted).find(|(place, _)| *place == wanted).ok_or_else(|| named.missing())?;
    Ok(run.caller.shown(iteration_resource(&view, &place, &iteration)))
}

/// Those of `outer.action` that agree with `outer.indexes` as far as both go.
fn scope_repetitions(view: &RunView, outer: &Place) -> impl Iterator<Item = (Place, Iteration)> {
    let is_loop = view.plan().actions[outer.action].step.is_loop();
    let agrees = |place: &Place| place.indexes.iter().zip(&outer.indexes).all(|(index, wanted)| index == wanted);
    view.history.repetitions(outer.action).into_iter().filter(agrees).flat_map(move |place| {
        if !is_loop {
            let record = view.history.action(&place).filter(|_| !place.indexes.is_empty());
            let whole =
                |ActionView { status, started_at, ended_at, .. }| Iteration { index: 0, status, started_at, ended_at };
            return Vec::from_iter(record.map(|record| (place, whole(record))));
        }
        let inside = |index| Place { action: place.action, indexes: [place.indexes.as_slice(), &[index]].concat() };
        view.history.iterations(&place).into_iter().map(|iteration| (inside(iteration.index), iteration)).collect()
    })
}

fn iteration_resource(view: &RunView, place: &Place, iteration: &Iteration) -> Action {
    let properties = ActionProperties {
        start_time: iteration.started_at,
        end_time: iteration.ended_at,
        repetition_indexes: view.repetition_indexes(place),
        ..ActionProperties::new(iteration.status, present::correlation(view.row))
    };
    resource(view, place, "scopeRepetitions", properties)
}

async fn records(run: Opened, Query(query): Query<Vec<(String, String)>>) -> ApiResult<Json<Records>> {
    let (view, history) = (run.view(), &run.history);
    let mut asked = HashMap::new();
    for (_, at) in query.iter().filter(|(name, _)| name == "at") {
        let parsed = at.rsplit_once(':').and_then(|(name, index)| Some((name, index.parse::<u32>().ok()?)));
        let (name, index) = parsed.ok_or_else(|| ApiError::bad_request("InvalidQuery", "'at' must be loop:index."))?;
        asked.extend(view.plan().action_id(name).map(|action| (action, index)));
    }

    let waiters = view.waiters(&run.server.engine).await?;
    let mut records = Records::default();
    let mut shown = HashMap::<ActionId, u32>::new();
    // A loop comes before what it holds, so its iteration is chosen by then.
    for (action, planned) in view.plan().actions.iter().enumerate() {
        let indexes = history.version.loops_around(action).iter().map(|outer| shown.get(outer).copied()).collect();
        let record = match indexes {
            Some(indexes) => history.action(&Place { action, indexes }),
            None => history.summary(action).filter(|summary| summary.status == wdl::Status::Skipped),
        };
        let Some(mut record) = record else { continue };
        let is_own = |it: &store::Ticket| it.call.action == planned.name && it.call.indexes == record.place.indexes;
        if record.status == wdl::Status::Running && waiters.iter().any(is_own) {
            record.status = wdl::Status::Waiting;
        }
        if planned.step.is_loop()
            && let Some(position) = position(&history.iterations(&record.place), &record, asked.get(&action).copied())
        {
            shown.insert(action, position.index);
            records.loops.insert(planned.name.clone(), position);
        }
        records.actions.insert(planned.name.clone(), view.properties(&record));
    }
    Ok(run.caller.shown(records))
}

fn position(iterations: &[Iteration], of: &ActionView, asked: Option<u32>) -> Option<LoopPosition> {
    let count = of.iteration_count.unwrap_or(0).max(iterations.last()?.index + 1);
    let failed = || iterations.iter().filter(|iteration| iteration.status.is_failure());
    let index = asked.or_else(|| failed().next().map(|iteration| iteration.index)).unwrap_or(0);
    Some(LoopPosition { index: index.min(count - 1), count, failed: failed().count() as u32 })
}

async fn request_histories(
    State(server): State<Shared>,
    base: Base,
    StoredRun(row): StoredRun,
    Path(named): Path<Named>,
    paging: Paging,
) -> ApiResult<Json<List<RequestHistory>>> {
    let history = server.engine.whole_history(row.id).await?;
    let (view, action) = (RunView::new(&server.engine, &base, &row, &history), named.record(&history)?);
    let owner = address::action(view.name_of(action.place.action), &action.place.indexes);
    let type_name = &view.plan().actions[action.place.action].settings.type_name;
    let is_http = type_name.starts_with("Http") || wdl::connection::EndpointKind::of(type_name).is_some();
    let is_call = is_http && action.inputs.is_some();

    let retried = action.attempts.iter().enumerate().map(|(number, attempt)| {
        (Some(attempt.started_at), Some(attempt.ended_at), address::attempt(&owner, number), attempt.outputs.as_ref())
    });
    let last_start = action.attempts.last().map_or(action.started_at, |attempt| Some(attempt.retry_at));
    let last = (last_start, action.ended_at, owner.clone(), action.outputs.as_ref());
    let id = action_resource(&view, &action).id;
    let name = view.name_of(action.place.action);
    let inputs = action.inputs.clone().map(|inputs| present::credentials::inputs(&history.version, name, inputs));
    let tries = retried.chain([last]).filter(|_| is_call).enumerate();
    let list = paging.slice(tries, |(number, (start_time, end_time, owner, reply))| RequestHistory {
        id: format!("{id}/requestHistories/{number}"),
        name: number.to_string(),
        kind: "workflows/runs/actions/requestHistories".into(),
        properties: RequestHistoryProperties {
            start_time,
            end_time,
            request: SentRequest {
                method: member(inputs.as_ref(), "method").map(|method| method.to_text().into()),
                uri: member(inputs.as_ref(), "uri").map(|uri| uri.to_text().into()),
                headers: member(inputs.as_ref(), "headers").map(Into::into),
            },
            response: reply.map(|outputs| ReceivedResponse {
                status_code: member(reply, "statusCode").and_then(expr::Value::to_whole_number),
                headers: member(reply, "headers").map(Into::into),
                body_link: member(reply, "body").map(|body| {
                    view.link(&owner, Part::ResponseBody, &Payload { value: body.clone(), secrecy: outputs.secrecy })
                }),
            }),
        },
    });
    list.map(Json)
}

fn member<'a>(payload: Option<&'a Payload>, name: &str) -> Option<&'a expr::Value> {
    payload.filter(|payload| !payload.is_hidden())?.value.get(name)
}
