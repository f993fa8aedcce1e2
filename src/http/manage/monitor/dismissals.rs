use api::Permission::Operate;
use api::monitor::Dismiss;
use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use store::Dismissal;

use crate::http::conditional::Conditional;
use crate::http::manage::lookup::StoredRun;
use crate::http::manage::notes::note;
use crate::http::{ApiResult, Caller, JsonBody, Route, Shared};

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
    Conditional(precondition): Conditional,
    JsonBody(request): JsonBody<Dismiss>,
) -> ApiResult<StatusCode> {
    let note = note(request.note)?;
    let is_new = server.engine.dismiss(run.id, Dismissal { by: &caller.name, note: note.as_deref() }).await?;
    if !is_new && let Some(first) = server.engine.run(run.id).await?.dismissed {
        precondition.check(&format!("run's dismissal, by {},", first.by), Some(""))?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn undo(State(server): State<Shared>, StoredRun(run): StoredRun) -> ApiResult<StatusCode> {
    server.engine.undo_dismissal(run.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
