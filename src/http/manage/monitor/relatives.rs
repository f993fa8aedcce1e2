use std::collections::HashMap;

use api::monitor::{Tree, TreeNode};
use axum::Json;
use axum::extract::State;
use engine::{Engine, archive};

use super::list::row;
use crate::http::manage::lookup::StoredRun;
use crate::http::permission::View;
use crate::http::{ApiResult, Route, Shared};

pub fn routes() -> Vec<Route> {
    let run = |below: &str| format!("/workflows/{{workflow}}/runs/{{run}}{below}");
    vec![
        Route::get(run("/lineage"), View, "Read a run's tree of resubmits", lineage),
        Route::get(run("/process"), View, "Read a run's tree of parent and child runs", process),
    ]
}

async fn lineage(State(server): State<Shared>, StoredRun(run): StoredRun) -> ApiResult<Json<Tree>> {
    Ok(Json(tree(&server.engine, server.engine.archive.lineage(&run).await?)))
}

async fn process(State(server): State<Shared>, StoredRun(run): StoredRun) -> ApiResult<Json<Tree>> {
    Ok(Json(tree(&server.engine, server.engine.archive.process(&run).await?)))
}

fn tree(engine: &Engine, tree: archive::Tree) -> Tree {
    let kept = tree.nodes.iter().filter_map(|node| node.run.as_ref());
    let workflows: HashMap<_, _> = kept.map(|listed| (listed.run.id, listed.run.workflow_name.clone())).collect();
    let with_caller = |listed: store::ListedRun| {
        let caller = listed.run.caller.as_ref().and_then(|caller| {
            let workflow = workflows.get(&caller.run)?.clone();
            Some(api::run::CallingRun { workflow, run: caller.run.to_string(), action: caller.action.clone() })
        });
        let mut row = row(engine, listed);
        row.properties.run.caller = caller;
        row
    };
    let node = |archive::TreeNode { id, depth, run }| TreeNode {
        name: id.to_string(),
        depth,
        expired: run.is_none(),
        run: run.map(with_caller),
    };
    Tree { nodes: tree.nodes.into_iter().map(node).collect(), partial: tree.partial }
}
