use api::RawJson;
use api::correction::{Correctable, FailedExecution};
use api::resubmit::{ActionName, Preview, Resubmit, StartFrom};
use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use engine::resubmit::{Corrections, GivenResult};
use engine::{ResumeFrom, VersionChoice};
use expr::Value;
use store::RunId;

use super::lookup::StoredRun;
use super::notes::note;
use super::refusable;
use super::runs::{RunAccepted, accepted};
use crate::http::permission::Operate;
use crate::http::present::resubmits::preview;
use crate::http::reply::Attempt;
use crate::http::{ApiError, ApiResult, Caller, JsonBody, Route, Shared, audit, header};

pub fn routes() -> Vec<Route> {
    let run = |below: &str| format!("/workflows/{{workflow}}/runs/{{run}}{below}");
    vec![
        Route::post(run("/resubmit"), Operate, "Resubmit a run", resubmit).own_idempotency(),
        Route::get(run("/correctable"), Operate, "Read what a resubmit can correct", correctable),
        // A trigger history that fired has its run's name.
        Route::post(
            "/workflows/{workflow}/triggers/{trigger}/histories/{run}/resubmit",
            Operate,
            "Resubmit a trigger history's run",
            resubmit,
        )
        .own_idempotency(),
    ]
}

async fn resubmit(
    State(server): State<Shared>,
    caller: Caller,
    StoredRun(run): StoredRun,
    headers: HeaderMap,
    JsonBody(request): JsonBody<Resubmit>,
) -> ApiResult<Attempt<ApiResult<Json<Preview>>, RunAccepted>> {
    let corrections = corrections(&request)?;
    let goes_on = request.actions_to_resubmit.is_empty() && !corrections.results.is_empty();
    let from = request.from.or(goes_on.then_some(StartFrom::Failure));
    let options = engine::Resubmit {
        from: resume_from(from, &request.actions_to_resubmit, request.failed_items_only)?,
        version: version_choice(request.version.as_deref())?,
        corrections,
        by: caller.name,
        note: note(request.note)?,
        key: header(&headers, "idempotency-key").map(|key| format!("run/{}/{key}", run.id)),
        unless_handled: false,
        revision: request.revision,
    };
    let engine = &server.engine;
    if !request.dry_run {
        let new_run = engine.operator.resubmit(run.id, &options).await?;
        audit::note(&audit_detail(new_run, &options.corrections));
        return Ok(Attempt::Applied(accepted(Some(new_run))));
    }
    let previewed = async {
        let found = engine.planner.preview_resubmit(run.id, &options).await?;
        let suggested = if options.from == ResumeFrom::Safe {
            found.from.clone()
        } else {
            engine.planner.suggested_start(run.id).await?
        };
        ApiResult::Ok(preview(found, &suggested))
    };
    Ok(Attempt::DryRun(refusable(&headers, previewed.await)))
}

pub fn resume_from(from: Option<StartFrom>, actions: &[ActionName], failed_items_only: bool) -> ApiResult<ResumeFrom> {
    let names = actions.iter().map(|action| action.name.clone()).collect();
    match (from, actions.is_empty()) {
        (Some(_), false) => Err(ApiError::invalid_content("Give 'from' or 'actionsToResubmit', not both.")),
        (None, false) if failed_items_only => Ok(ResumeFrom::ActionsInFailedItems(names)),
        (None, false) => Ok(ResumeFrom::Actions(names)),
        _ if failed_items_only => Err(ApiError::invalid_content("'failedItemsOnly' needs 'actionsToResubmit'.")),
        (None | Some(StartFrom::Trigger), true) => Ok(ResumeFrom::Trigger),
        (Some(StartFrom::Checkpoint), true) => Ok(ResumeFrom::Checkpoint),
        (Some(StartFrom::Failure), true) => Ok(ResumeFrom::Failure),
        (Some(StartFrom::Safe), true) => Ok(ResumeFrom::Safe),
    }
}

pub fn version_choice(version: Option<&str>) -> ApiResult<Option<VersionChoice>> {
    let choice = |text: &str| match text {
        "latest" => Ok(VersionChoice::Latest),
        "original" => Ok(VersionChoice::Original),
        _ => text.parse().map(VersionChoice::Number).map_err(|_| {
            ApiError::invalid_content(format!("'version' must be \"latest\", \"original\" or a number, not '{text}'."))
        }),
    };
    version.map(choice).transpose()
}

fn corrections(request: &Resubmit) -> ApiResult<Corrections> {
    let value = |what: &str, json: &RawJson| {
        Value::parse(json.as_str())
            .map_err(|error| ApiError::invalid_content(format!("'{what}' can't be read: {error}.")))
    };
    let result = |(action, given): (&String, &api::correction::GivenResult)| {
        Ok(GivenResult {
            action: action.clone(),
            indexes: given.indexes.clone(),
            outputs: value("outputs", &given.outputs)?,
        })
    };
    Ok(Corrections {
        trigger_body: request.trigger_body.as_ref().map(|body| value("triggerBody", body)).transpose()?,
        results: request.results.iter().map(result).collect::<ApiResult<_>>()?,
    })
}

/// It says that data was corrected, and nothing of the data.
fn audit_detail(new_run: RunId, corrections: &Corrections) -> String {
    let body = corrections.trigger_body.iter().map(|_| ", with a corrected trigger body".to_owned());
    let results = corrections.results.iter().map(|given| format!(", with a result given for {}", given.action));
    [format!("Started {new_run}")].into_iter().chain(body).chain(results).collect()
}

async fn correctable(State(server): State<Shared>, StoredRun(run): StoredRun) -> ApiResult<Json<Correctable>> {
    let found = server.engine.planner.correctable(run.id).await?;
    let failures = found.failures.into_iter().map(|(name, indexes)| FailedExecution { name, indexes }).collect();
    Ok(Json(Correctable { body: found.body, is_json: found.is_json, failures }))
}
