use api::Permission::Operate;
use api::monitor::Dismiss;
use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use store::Dismissal;

use crate::http::manage::lookup::StoredRun;
use crate::http::{ApiError, ApiResult, Caller, JsonBody, Route, Shared};

/// In characters. A bulk operation copies its note to each run.
const LONGEST_NOTE: usize = 2000;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/workflows/{workflow}/runs/{run}/dismiss", Operate, "Dismiss a failed run", dismiss)
            .takes::<Dismiss>()
            .answers(StatusCode::NO_CONTENT, None),
        Route::delete("/workflows/{workflow}/runs/{run}/dismiss", Operate, "Undo a dismissal", undo)
            .answers(StatusCode::NO_CONTENT, None),
    ]
}

async fn dismiss(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    StoredRun(run): StoredRun,
    JsonBody(request): JsonBody<Dismiss>,
) -> ApiResult<StatusCode> {
    server.engine.dismiss(run.id, Dismissal { by: &caller.name, note: note(request.note)?.as_deref() }).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn undo(State(server): State<Shared>, StoredRun(run): StoredRun) -> ApiResult<StatusCode> {
    server.engine.undo_dismissal(run.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub fn note(note: Option<String>) -> ApiResult<Option<String>> {
    match note {
        Some(note) if note.chars().count() > LONGEST_NOTE => {
            Err(ApiError::invalid_content(format!("'note' is longer than {LONGEST_NOTE} characters.")))
        }
        note => Ok(note.filter(|note| !note.trim().is_empty())),
    }
}
