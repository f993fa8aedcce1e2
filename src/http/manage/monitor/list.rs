use api::List;
use api::monitor::{Attention, FailedChild, ListedProperties, ListedRun, Resubmitted};
use api::run::RunLink;
use axum::Json;
use axum::extract::State;
use engine::Engine;

use super::filter::Filtered;
use crate::http::permission::View;
use crate::http::{ApiResult, Paging, Route, Shared, present};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/runs", View, "List the runs of all workflows", list),
        Route::get("/runs/attention", View, "Count the runs that need attention", attention),
    ]
}

async fn list(
    State(server): State<Shared>,
    Filtered(filter): Filtered,
    paging: Paging,
) -> ApiResult<Json<List<ListedRun>>> {
    let runs = server.store.list_runs(&filter, paging.token()?, paging.top + 1).await?;
    let runs = runs.into_iter().map(|run| row(&server.engine, run)).collect();
    Ok(Json(paging.page(runs, |last| last.name.clone())))
}

async fn attention(State(server): State<Shared>) -> ApiResult<Json<Attention>> {
    Ok(Json(Attention { count: server.store.attention_count().await? }))
}

pub fn row(engine: &Engine, listed: store::ListedRun) -> ListedRun {
    let run = present::run_summary(engine, &listed.run, listed.resubmits.iter().map(|(run, _)| *run));
    let properties = ListedProperties {
        run: run.properties,
        needs_attention: listed.needs_attention,
        dismissal: listed.run.dismissed.map(present::resubmits::dismissal),
        latest_resubmit: listed.resubmits.last().map(|&(run, status)| Resubmitted { run: run.to_string(), status }),
        failed_children: listed.failed_children.into_iter().map(failed_child).collect(),
        failed_child_count: listed.failed_child_count,
    };
    ListedRun { id: run.id, name: run.name, kind: run.kind, properties }
}

fn failed_child(child: store::Run) -> FailedChild {
    let (action, message) = child.cause.map(|cause| (cause.action, cause.message)).unzip();
    let link = RunLink { workflow: child.workflow_name, run: child.id.to_string() };
    FailedChild { link, status: child.status, action: action.flatten(), message }
}
