use api::bulk::{Kind, Operation, OperationProperties, Outcome, Progress, RunOutcome, State as OperationState};
use api::{Fault, List, path};
use axum::Json;
use axum::extract::{Path, Query, State};
use engine::Engine;
use engine::operator::{BulkAction, BulkOperation};
use schemars::JsonSchema;
use serde::Deserialize;
use store::{OperationId, OutcomeKind, OutcomePage};

use crate::http::permission::{Operate, View};
use crate::http::{ApiError, ApiResult, Paging, Route, Shared, Top};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/operations", View, "List the bulk operations, newest first", list),
        Route::get("/operations/{operation}", View, "Read a bulk operation", read),
        Route::post("/operations/{operation}/stop", Operate, "Stop a bulk operation", stop),
    ]
}

async fn list(State(server): State<Shared>, Top(top): Top) -> ApiResult<Json<List<Operation>>> {
    let operations = server.engine.operator.bulk_operations(top).await?;
    Ok(Json(List { value: operations.into_iter().map(present).collect(), next_link: None }))
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Only the runs that are Pending, Done, Skipped or Refused.
    outcome: Option<Outcome>,
}

async fn read(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(wanted): Query<Wanted>,
    paging: Paging,
) -> ApiResult<Json<Operation>> {
    let id = parse(&name)?;
    let mut operation = summary(&server.engine, id).await?;
    let kind = wanted.outcome.map(|outcome| match outcome {
        Outcome::Pending => OutcomeKind::Pending,
        Outcome::Done => OutcomeKind::Done,
        Outcome::Skipped => OutcomeKind::Skipped,
        Outcome::Refused => OutcomeKind::Refused,
    });
    let page = OutcomePage { kind, after: paging.token()?, limit: paging.top + 1 };
    let outcomes = server.store.outcomes(id, page).await?.into_iter().map(run_outcome).collect();
    let List { value, next_link } = paging.page(outcomes, |last: &RunOutcome| last.run.clone());
    (operation.properties.outcomes, operation.properties.next_link) = (value, next_link);
    Ok(Json(operation))
}

async fn stop(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Json<Operation>> {
    let id = parse(&name)?;
    server.engine.operator.stop_bulk(id).await?;
    Ok(Json(summary(&server.engine, id).await?))
}

fn parse(name: &str) -> ApiResult<OperationId> {
    name.parse().map(OperationId).map_err(|_| no_operation())
}

fn no_operation() -> ApiError {
    ApiError::not_found("OperationNotFound", "There is no such operation. It may have expired.")
}

/// An operation without its outcomes.
pub async fn summary(engine: &Engine, id: OperationId) -> ApiResult<Operation> {
    engine.operator.bulk_operation(id).await?.map(present).ok_or_else(no_operation)
}

fn present(BulkOperation { request, stored }: BulkOperation) -> Operation {
    let (name, pending) = (stored.id.0.to_string(), stored.pending());
    let store::Operation { total, done, skipped, refused, .. } = stored;
    let properties = OperationProperties {
        kind: match request.action {
            BulkAction::Resubmit { .. } => Kind::Resubmit,
            BulkAction::Cancel => Kind::Cancel,
            BulkAction::Dismiss => Kind::Dismiss,
        },
        status: match (stored.ended_at, pending) {
            (None, _) => OperationState::Running,
            (Some(_), 0) => OperationState::Completed,
            (Some(_), _) => OperationState::Stopped,
        },
        by: request.by,
        note: request.note,
        pace: request.pace,
        start_time: stored.started_at,
        end_time: stored.ended_at,
        progress: Progress { total, pending, done, skipped, refused },
        outcomes: Vec::new(),
        next_link: None,
    };
    Operation { id: path::operation(&name), name, kind: "operations".into(), properties }
}

fn run_outcome(store::RunOutcome { run, workflow_name, outcome, .. }: store::RunOutcome) -> RunOutcome {
    RunOutcome {
        run: run.to_string(),
        workflow: workflow_name,
        outcome: match outcome.kind() {
            OutcomeKind::Pending => Outcome::Pending,
            OutcomeKind::Done => Outcome::Done,
            OutcomeKind::Skipped => Outcome::Skipped,
            OutcomeKind::Refused => Outcome::Refused,
        },
        reason: outcome.reason().map(|reason| Fault { code: reason.code.clone(), message: reason.message.clone() }),
        new_run: outcome.new_run().map(|run| run.to_string()),
    }
}
