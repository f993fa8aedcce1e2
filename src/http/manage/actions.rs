//! A run's actions, their repetitions in loops, and the calls that they made.

use std::collections::HashMap;

use api::action::{
    Action, ActionProperties, LoopPosition, ReceivedResponse, Records, RequestHistory, RequestHistoryProperties,
    SentRequest,
};
use api::{List, path};
use axum::Json;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use engine::reader::{Filter, LoopTally, Span};
use engine::{ActionView, Iteration, Payload, Place, Reader};
use schemars::JsonSchema;
use serde::Deserialize;
use wdl::plan::ActionId;

use super::lookup::StoredRun;
use crate::http::permission::{ReadPayloads, View};
use crate::http::present::{self, Part, RunView};
use crate::http::{
    ApiError, ApiResult, Base, Caller, Description, FilteredPaging, Input, Paging, Route, Shared, address,
};

pub fn routes() -> Vec<Route> {
    let action = |below: &str| format!("/workflows/{{workflow}}/runs/{{run}}/actions/{{action}}{below}");
    vec![
        Route::get("/workflows/{workflow}/runs/{run}/records", View, "Read every action's record at once", records),
        Route::get("/workflows/{workflow}/runs/{run}/actions", View, "List a run's actions", list),
        Route::get(action(""), View, "Read an action", read),
        Route::get(action("/repetitions"), View, "List an action's repetitions in loops", repetitions),
        Route::get(action("/repetitions/{repetition}"), View, "Read a repetition", read),
        Route::get(action("/scopeRepetitions"), View, "List a loop's iterations", iterations),
        Route::get(action("/scopeRepetitions/{repetition}"), View, "Read an iteration", iteration),
        Route::get(action("/requestHistories"), ReadPayloads, "List an action's HTTP calls", request_histories),
        Route::get(
            action("/repetitions/{repetition}/requestHistories"),
            ReadPayloads,
            "List a repetition's HTTP calls",
            request_histories,
        ),
    ]
}

/// The `{run}`, and who asks about it.
struct Opened {
    server: Shared,
    caller: Caller,
    base: Base,
    row: store::Run,
}

impl FromRequestParts<Shared> for Opened {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let StoredRun(row) = StoredRun::from_request_parts(parts, server).await?;
        let caller = Caller::from_request_parts(parts, server).await?;
        Ok(Self { server: server.clone(), caller, base: Base::of(server, &parts.headers), row })
    }
}

impl Input for Opened {}

impl Opened {
    async fn read<T: Send + 'static>(
        &self,
        present: impl Fn(&RunView) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        RunView::read(&self.server.engine, &self.base, &self.row, self.caller.sight(), present).await
    }
}

#[derive(Deserialize)]
struct Named {
    action: String,
    repetition: Option<String>,
}

impl Named {
    fn place(&self, reader: &Reader) -> ApiResult<Place> {
        let indexes = self.repetition.as_deref().map_or(Some(Vec::new()), address::repetition_indexes);
        let place = reader.version().plan().action_id(&self.action).zip(indexes);
        place.map(|(action, indexes)| Place { action, indexes }).ok_or_else(|| self.missing())
    }

    fn record(&self, reader: &Reader) -> ApiResult<ActionView> {
        let place = self.place(reader)?;
        let record = if place.indexes.is_empty() { reader.summary(place.action) } else { reader.action(&place) };
        record?.ok_or_else(|| self.missing())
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

/// What a request for a page asks of the reader.
fn selection(paging: &FilteredPaging) -> ApiResult<(Filter, Span<'static>)> {
    let api::odata::Filter { statuses, since, until, .. } = paging.filter().clone();
    Ok((Filter { statuses, since, until }, Span { skip: paging.skip()?, take: paging.top + 1, ..Span::ALL }))
}

async fn list(run: Opened, paging: FilteredPaging) -> ApiResult<Json<List<Action>>> {
    let page = run.read(move |view| {
        let matching = view.summaries()?.into_iter().filter(|it| paging.filter().matches(it.status, it.started_at));
        paging.slice(matching, |action| action_resource(view, &action))
    });
    Ok(Json(page.await?))
}

async fn read(run: Opened, Path(named): Path<Named>) -> ApiResult<Json<Action>> {
    Ok(Json(run.read(move |view| Ok(action_resource(view, &named.record(view.reader)?))).await?))
}

async fn repetitions(run: Opened, Path(named): Path<Named>, paging: FilteredPaging) -> ApiResult<Json<List<Action>>> {
    let page = run.read(move |view| {
        let (action, (filter, span)) = (named.place(view.reader)?.action, selection(&paging)?);
        let mut resources = Vec::new();
        for (place, _) in repetitions_of(view.reader, action, &[], &filter, span)? {
            resources.extend(view.reader.action(&place)?.map(|action| action_resource(view, &action)));
        }
        paging.skipped(resources)
    });
    Ok(Json(page.await?))
}

/// An action outside loops has none.
fn repetitions_of(
    reader: &Reader,
    action: ActionId,
    within: &[u32],
    filter: &Filter,
    span: Span,
) -> engine::Result<Vec<(Place, Iteration)>> {
    let is_in_loop = !reader.version().loops_around(action).is_empty();
    if is_in_loop { reader.executions(action, within, filter, span) } else { Ok(Vec::new()) }
}

#[derive(Deserialize, JsonSchema)]
struct Bounds {
    /// An iteration of each outer loop, such as 000002-000000.
    within: Option<String>,
    /// The iteration to start at, named in the same way.
    from: Option<String>,
}

async fn iterations(
    run: Opened,
    Path(named): Path<Named>,
    Query(Bounds { within, from }): Query<Bounds>,
    paging: FilteredPaging,
) -> ApiResult<Json<List<Action>>> {
    let named = Named { repetition: within, ..named };
    let from = from.as_deref().map_or(Some(Vec::new()), address::repetition_indexes).ok_or_else(|| {
        ApiError::bad_request("InvalidQuery", "'from' must name an iteration, such as 000002-000017.")
    })?;
    let page = run.read(move |view| {
        let (outer, (filter, span)) = (named.place(view.reader)?, selection(&paging)?);
        let found = scope_repetitions(view, &outer, &filter, Span { from: &from, ..span })?;
        paging.skipped(found.iter().map(|(place, iteration)| iteration_resource(view, place, iteration)).collect())
    });
    Ok(Json(page.await?))
}

async fn iteration(run: Opened, Path(named): Path<Named>) -> ApiResult<Json<Action>> {
    let resource = run.read(move |view| {
        let wanted = named.place(view.reader)?;
        let first = Span { from: &wanted.indexes, skip: 0, take: 1 };
        let found = scope_repetitions(view, &wanted, &Filter::default(), first)?.pop();
        let (place, iteration) = found.filter(|(place, _)| *place == wanted).ok_or_else(|| named.missing())?;
        Ok(iteration_resource(view, &place, &iteration))
    });
    Ok(Json(resource.await?))
}

/// Of a loop, its iterations. Of any other container, its repetitions. Either agree with `outer.indexes` in the loops
/// around it, as far as those go.
fn scope_repetitions(
    view: &RunView,
    outer: &Place,
    filter: &Filter,
    span: Span,
) -> engine::Result<Vec<(Place, Iteration)>> {
    let depth = view.reader.version().loops_around(outer.action).len();
    let within = &outer.indexes[..depth.min(outer.indexes.len())];
    if view.plan().actions[outer.action].step.is_loop() {
        view.reader.iterations(outer.action, within, filter, span)
    } else {
        repetitions_of(view.reader, outer.action, within, filter, span)
    }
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

/// A query's pairs, since `at` may be repeated.
#[derive(Deserialize)]
#[serde(transparent)]
struct Positions(Vec<(String, String)>);

impl Input for Query<Positions> {
    fn describe(description: &mut Description) {
        description.query("at", "The iteration to show of a loop, as loop:index. May be repeated");
    }
}

async fn records(run: Opened, Query(Positions(query)): Query<Positions>) -> ApiResult<Json<Records>> {
    let waiters = present::waiters(&run.server, &run.row).await?;
    Ok(Json(run.read(move |view| records_at(view, &query, &waiters)).await?))
}

fn records_at(view: &RunView, query: &[(String, String)], waiters: &[store::Ticket]) -> ApiResult<Records> {
    let (reader, mut asked) = (view.reader, HashMap::new());
    for (_, at) in query.iter().filter(|(name, _)| name == "at") {
        let parsed = at.rsplit_once(':').and_then(|(name, index)| Some((name, index.parse::<u32>().ok()?)));
        let (name, index) = parsed.ok_or_else(|| ApiError::bad_request("InvalidQuery", "'at' must be loop:index."))?;
        asked.extend(view.plan().action_id(name).map(|action| (action, index)));
    }

    let mut records = Records::default();
    let mut shown = HashMap::<ActionId, u32>::new();
    // A loop comes before what it holds, so its iteration is chosen by then.
    for (action, planned) in view.plan().actions.iter().enumerate() {
        let indexes = reader.version().loops_around(action).iter().map(|outer| shown.get(outer).copied()).collect();
        let record = match indexes {
            Some(indexes) => reader.action(&Place { action, indexes })?,
            None => reader.summary(action)?.filter(|summary| summary.status == wdl::Status::Skipped),
        };
        let Some(mut record) = record else { continue };
        let is_own = |it: &store::Ticket| it.call.action == planned.name && it.call.indexes == record.place.indexes;
        if record.status == wdl::Status::Running && waiters.iter().any(is_own) {
            record.status = wdl::Status::Waiting;
        }
        if let Some(tally) = reader.tally(&record.place)? {
            let position = position(tally, &record, asked.get(&action).copied());
            shown.insert(action, position.index);
            records.loops.insert(planned.name.clone(), position);
        }
        records.actions.insert(planned.name.clone(), view.properties(&record));
    }
    Ok(records)
}

fn position(tally: LoopTally, of: &ActionView, asked: Option<u32>) -> LoopPosition {
    let count = of.iteration_count.unwrap_or(0).max(tally.last + 1);
    LoopPosition { index: asked.or(tally.first_failed).unwrap_or(0).min(count - 1), count, failed: tally.failed }
}

async fn request_histories(
    run: Opened,
    Path(named): Path<Named>,
    paging: Paging,
) -> ApiResult<Json<List<RequestHistory>>> {
    run.read(move |view| calls(view, &view.reader.fetching(|it| named.record(it), exchanged)?, &paging)).await.map(Json)
}

/// What a call sent and got back, as far as it is shown.
fn exchanged(action: &ActionView) -> Vec<&Payload> {
    let replies = action.attempts.iter().flat_map(|attempt| &attempt.outputs).chain(&action.outputs);
    action.inputs.iter().chain(replies).filter(|payload| !payload.is_hidden()).collect()
}

fn calls(view: &RunView, action: &ActionView, paging: &Paging) -> ApiResult<List<RequestHistory>> {
    let owner = address::action(view.name_of(action.place.action), &action.place.indexes);
    let entry = view.plan().actions[action.place.action].settings.entry;
    let is_http = entry.is_some_and(|entry| entry.effect && entry.provider.is_some_and(|it| !it.is_service()));
    let is_call = is_http && action.inputs.is_some();

    let retried = action.attempts.iter().enumerate().map(|(number, attempt)| {
        (Some(attempt.started_at), Some(attempt.ended_at), address::attempt(&owner, number), attempt.outputs.as_ref())
    });
    let last_start = action.attempts.last().map_or(action.started_at, |attempt| Some(attempt.retry_at));
    let last = (last_start, action.ended_at, owner.clone(), action.outputs.as_ref());
    let id = action_resource(view, action).id;
    let name = view.name_of(action.place.action);
    let inputs = view
        .shown(action.inputs.as_ref())
        .map(|inputs| present::credentials::inputs(view.reader.version(), name, inputs));
    let tries = retried.chain([last]).filter(|_| is_call).enumerate();
    paging.slice(tries, |(number, (start_time, end_time, owner, reply))| RequestHistory {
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
            response: reply.map(|outputs| {
                let shown = view.shown(reply);
                ReceivedResponse {
                    status_code: member(shown.as_ref(), "statusCode").and_then(expr::Value::to_whole_number),
                    headers: member(shown.as_ref(), "headers").map(Into::into),
                    body_link: shown
                        .and(outputs.member("body"))
                        .map(|body| view.link(&owner, Part::ResponseBody, &body)),
                }
            }),
        },
    })
}

fn member<'a>(shown: Option<&'a expr::Value>, name: &str) -> Option<&'a expr::Value> {
    shown?.get(name)
}
