use api::Permission::Operate;
use api::resubmit::{ActionName, Preview, PreviewAction, Resubmit, StartFrom};
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use engine::{PreviewedAction, ResumeFrom, VersionChoice};

use super::lookup::StoredRun;
use super::refusable;
use super::runs::accepted;
use crate::http::{ApiError, ApiResult, Caller, JsonBody, Route, Shared, audit, header};

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/workflows/{workflow}/runs/{run}/resubmit", Operate, "Resubmit a run", resubmit)
            .own_idempotency()
            .takes::<Resubmit>()
            .gives::<Preview>()
            .answers(StatusCode::ACCEPTED, None),
        // A trigger history that fired has its run's name.
        Route::post(
            "/workflows/{workflow}/triggers/{trigger}/histories/{run}/resubmit",
            Operate,
            "Resubmit a trigger history's run",
            resubmit,
        )
        .own_idempotency()
        .takes::<Resubmit>()
        .gives::<Preview>()
        .answers(StatusCode::ACCEPTED, None),
    ]
}

async fn resubmit(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    StoredRun(run): StoredRun,
    headers: HeaderMap,
    JsonBody(request): JsonBody<Resubmit>,
) -> ApiResult<Response> {
    let options = engine::Resubmit {
        from: resume_from(request.from, request.actions_to_resubmit)?,
        version: version_choice(request.version.as_deref())?,
        by: caller.name,
        note: request.note.filter(|note| !note.trim().is_empty()),
        key: header(&headers, "idempotency-key").map(|key| format!("run/{}/{key}", run.id)),
        unless_handled: false,
    };
    if !request.dry_run {
        return Ok(accepted(Some(server.engine.resubmit(run.id, &options).await?)));
    }
    let found = server.engine.preview_resubmit(run.id, &options).await;
    Ok(audit::omit(refusable(&headers, found.map(|found| preview(&found)).map_err(ApiError::from))))
}

pub fn resume_from(from: Option<StartFrom>, actions: Vec<ActionName>) -> ApiResult<ResumeFrom> {
    match (from, actions.is_empty()) {
        (None | Some(StartFrom::Trigger), true) => Ok(ResumeFrom::Trigger),
        (Some(StartFrom::Checkpoint), true) => Ok(ResumeFrom::Checkpoint),
        (Some(StartFrom::Failure), true) => Ok(ResumeFrom::Failure),
        (None, false) => Ok(ResumeFrom::Actions(actions.into_iter().map(|action| action.name).collect())),
        (Some(_), false) => Err(ApiError::invalid_content("Give 'from' or 'actionsToResubmit', not both.")),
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

fn preview(preview: &engine::Preview) -> Preview {
    let counted = |count: fn(&PreviewedAction) -> u32| {
        let actions =
            preview.actions.iter().map(|action| PreviewAction { name: action.name.clone(), count: count(action) });
        actions.filter(|action| action.count > 0).collect()
    };
    Preview {
        version: preview.version.name(),
        reused: counted(|action| action.reused),
        rerun: counted(|action| action.rerun),
        repeated_effects: counted(|action| action.repeated_effects),
        suggested_from: match preview.suggested {
            ResumeFrom::Trigger => StartFrom::Trigger,
            ResumeFrom::Checkpoint => StartFrom::Checkpoint,
            ResumeFrom::Failure | ResumeFrom::Actions(_) => StartFrom::Failure,
        },
    }
}
