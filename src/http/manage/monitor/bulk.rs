use std::collections::BTreeMap;

use api::bulk::{Count, IDEMPOTENCY_KEY_HEADER, Kind, Operation, Reason, Request};
use api::path;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, HeaderName};
use axum::{Extension, Json};
use engine::operator::{BulkAction, BulkRequest, Selection};

use super::filter::run_filter;
use super::operations;
use crate::http::extract::Prefix;
use crate::http::manage::notes::note;
use crate::http::manage::resubmit::{resume_from, version_choice};
use crate::http::permission::Operate;
use crate::http::present::resubmits::effects;
use crate::http::reply::{Accepted, Attempt};
use crate::http::{ApiError, ApiResult, Base, Caller, JsonBody, Route, Shared, audit, header};

pub fn routes() -> Vec<Route> {
    let kinds = [
        (Kind::Resubmit, "Resubmit many runs"),
        (Kind::Cancel, "Cancel many runs"),
        (Kind::Dismiss, "Dismiss many runs"),
    ];
    let route = |(kind, summary)| Route::post(path::bulk(kind), Operate, summary, (kind, start)).own_idempotency();
    kinds.map(route).into()
}

async fn start(
    kind: Kind,
    State(server): State<Shared>,
    caller: Caller,
    Extension(Prefix(prefix)): Extension<Prefix>,
    Base(base): Base,
    headers: HeaderMap,
    JsonBody(request): JsonBody<Request>,
) -> ApiResult<Attempt<Json<Count>, Accepted<([(HeaderName, String); 1], Json<Operation>)>>> {
    let engine = &server.engine;
    let (action, selection) = (action(kind, &request)?, selection(&request)?);
    if request.dry_run {
        return Ok(Attempt::DryRun(Json(count(engine.operator.count_selection(&action, selection).await?))));
    }
    let key =
        header(&headers, IDEMPOTENCY_KEY_HEADER).filter(|key| !key.is_empty()).map(|key| format!("{kind:?}/{key}"));
    let request = BulkRequest {
        action,
        by: caller.name,
        note: note(request.note)?,
        pace: request.pace,
        revision: request.revision,
    };
    let operation =
        operations::summary(engine, engine.operator.start_bulk(&request, selection, key.as_deref()).await?).await?;
    audit::note(&format!("Operation {}, runs selected: {}", operation.name, operation.properties.progress.total));
    let location = format!("{base}{prefix}{}", operation.id);
    Ok(Attempt::Applied(Accepted(([(LOCATION, location)], Json(operation)))))
}

fn action(kind: Kind, request: &Request) -> ApiResult<BulkAction> {
    let Request { from, actions_to_resubmit, version, include_handled, include_children, .. } = request;
    Ok(match kind {
        Kind::Cancel => BulkAction::Cancel,
        Kind::Dismiss => BulkAction::Dismiss,
        Kind::Resubmit => BulkAction::Resubmit {
            from: resume_from(*from, actions_to_resubmit, request.failed_items_only)?,
            version: version_choice(version.as_deref())?,
            include_handled: *include_handled,
            include_children: *include_children,
        },
    })
}

fn selection(request: &Request) -> ApiResult<Selection> {
    let parse = |name: &String| {
        name.parse().map_err(|_| ApiError::invalid_content(format!("'{name}' is not the name of a run.")))
    };
    match (&request.runs, &request.filter) {
        (Some(_), None) if !request.except.is_empty() => Err(ApiError::invalid_content("'except' needs 'filter'.")),
        (Some(runs), None) => Ok(Selection::Runs(runs.iter().map(parse).collect::<ApiResult<_>>()?)),
        (None, Some(filter)) => Ok(Selection::Matching {
            filter: run_filter(filter.clone())?.into(),
            except: request.except.iter().map(parse).collect::<ApiResult<_>>()?,
        }),
        _ => Err(ApiError::invalid_content("Give either 'runs' or 'filter'.")),
    }
}

fn count(count: engine::operator::Count) -> Count {
    let reasons = |reasons: BTreeMap<store::Reason, u64>| {
        reasons.into_iter().map(|(store::Reason { code, message }, count)| Reason { code, message, count }).collect()
    };
    Count {
        count: count.acted_on,
        selected: count.acted_on + count.skipped.values().chain(count.refused.values()).sum::<u64>(),
        skipped: reasons(count.skipped),
        refused: reasons(count.refused),
        from_trigger: count.from_trigger,
        effects: effects(
            count.effects.into_iter().map(|(effect, repeats)| (effect, repeats.calls, Some(repeats.runs))),
        ),
        revision: count.revision,
    }
}
