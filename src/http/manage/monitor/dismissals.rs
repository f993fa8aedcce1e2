use api::monitor::Dismiss;
use axum::extract::State;
use axum::response::NoContent;
use store::Dismissal;

use crate::http::conditional::Conditional;
use crate::http::manage::lookup::StoredRun;
use crate::http::manage::notes::note;
use crate::http::permission::Operate;
use crate::http::{ApiResult, Caller, JsonBody, Route, Shared};

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/workflows/{workflow}/runs/{run}/dismiss", Operate, "Dismiss a failed run", dismiss),
        Route::delete("/workflows/{workflow}/runs/{run}/dismiss", Operate, "Undo a dismissal", undo),
    ]
}

async fn dismiss(
    State(server): State<Shared>,
    caller: Caller,
    StoredRun(run): StoredRun,
    Conditional(precondition): Conditional,
    JsonBody(request): JsonBody<Dismiss>,
) -> ApiResult<NoContent> {
    let note = note(request.note)?;
    let is_new = server.engine.operator.dismiss(run.id, Dismissal { by: &caller.name, note: note.as_deref() }).await?;
    if !is_new && let Some(first) = server.engine.archive.run(run.id).await?.dismissed {
        precondition.check(&format!("run's dismissal, by {},", first.by), Some(""))?;
    }
    Ok(NoContent)
}

async fn undo(State(server): State<Shared>, StoredRun(run): StoredRun) -> ApiResult<NoContent> {
    server.engine.operator.undo_dismissal(run.id).await?;
    Ok(NoContent)
}
