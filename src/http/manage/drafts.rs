//! What the designer asks while a workflow is being written.

use api::Fault;
use api::draft::{Environment, Evaluate, Evaluation, Occurrences, Schedule, Test};
use api::run::Started;
use axum::Json;
use axum::extract::{Path, State};
use engine::triggers::{Forecast, Planned};
use engine::{Firing, Place};
use wdl::plan::same_name;

use super::lookup::{Known, StoredRun};
use super::runs::{chosen_trigger, incoming};
use crate::http::permission::{Develop, View};
use crate::http::{ApiError, ApiResult, Caller, JsonBody, Route, Shared};

const OCCURRENCES_SHOWN: usize = 5;

/// How long an expression that someone tries out may take.
const TRIAL_TIME: std::time::Duration = std::time::Duration::from_secs(10);

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/workflows/{workflow}/test", Develop, "Run a draft", test),
        Route::post(
            "/workflows/{workflow}/runs/{run}/evaluate",
            Develop,
            "Evaluate an expression in a past run",
            evaluate,
        )
        .audited(false),
        Route::post("/occurrences", View, "Work out a recurrence's next times", occurrences).audited(false),
        Route::get("/environment", View, "Read what definitions are checked against", environment),
    ]
}

async fn environment(State(server): State<Shared>) -> Json<Environment> {
    let registry = server.engine.registry();
    let configuration = &registry.settings.configuration;
    Json(Environment {
        host: configuration.host.clone(),
        parameters: configuration.parameters.keys().cloned().collect(),
        time_zones: expr::time::zone_names().to_vec(),
    })
}

async fn test(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    known: Result<Known, ApiError>,
    JsonBody(test): JsonBody<Test>,
) -> ApiResult<Json<Started>> {
    let engine = &server.engine;
    let compiled = engine.publisher.validate(&test.source);
    let Some(plan) = &compiled.plan else { return Err(ApiError::invalid_definition(compiled.problems)) };
    let trigger = chosen_trigger(plan, &test.start)?;
    let firing = match &test.trigger_of_run {
        Some(run) => engine.worker.firing_of(known?.run(engine, run).await?.id).await?,
        None => incoming(test.start)?.unchecked_firing(&plan.triggers[trigger])?,
    };
    let draft = engine.publisher.save_draft(&name, &test.source, &caller.name).await?;
    let run = engine.worker.test(draft, Firing { trigger, ..firing }).await?;
    Ok(Json(Started { runs: vec![run.to_string()], recorded: true, response: None }))
}

async fn evaluate(
    State(server): State<Shared>,
    StoredRun(run): StoredRun,
    JsonBody(request): JsonBody<Evaluate>,
) -> ApiResult<Json<Evaluation>> {
    let version = server.engine.workflows.version(run.version).await?;
    let index_of = |container: &usize| {
        let name = &version.plan().actions[*container].name;
        let chosen = request.repetition_indexes.iter().find(|index| same_name(&index.scope_name, name));
        chosen.map_or(0, |index| index.item_index)
    };
    // An action that the draft has added since the run has no place in it, and sees what the top level does.
    let action = request.action.as_deref().and_then(|name| version.plan().action_id(name));
    let place =
        action.map(|action| Place { action, indexes: version.loops_around(action).iter().map(index_of).collect() });

    let fault = |code: &str, message: String| Evaluation::Error(Fault { code: code.into(), message });
    let Some(evaluated) = server.engine.archive.evaluate_in(&run, &request.expression, place, TRIAL_TIME).await? else {
        return Ok(Json(fault("EvaluationTimedOut", format!("The expression took longer than {TRIAL_TIME:?}."))));
    };
    Ok(Json(match evaluated {
        Ok(payload) => match payload.shown(engine::Sight::Values) {
            Some(value) => Evaluation::Value((&value).into()),
            None => fault("SecureValue", "The value comes from secured data.".into()),
        },
        Err(message) => fault("InvalidTemplate", message),
    }))
}

async fn occurrences(
    State(server): State<Shared>,
    JsonBody(request): JsonBody<Schedule>,
) -> ApiResult<Json<Occurrences>> {
    let workflow = request.workflow.and_then(|name| server.engine.workflows.get(&name));
    let planned = Planned {
        trigger: request.trigger.unwrap_or_default(),
        recurrence: request.recurrence,
        is_window: request.sliding_window,
        delay: request.delay.as_deref().and_then(wdl::duration::iso8601).unwrap_or_default(),
    };
    Ok(Json(match server.engine.triggers.forecast(workflow.as_ref(), &planned, OCCURRENCES_SHOWN).await? {
        Ok(Forecast { times, is_at_once }) => Occurrences { times, at_once: is_at_once, error: None },
        Err(message) => {
            Occurrences { error: Some(Fault { code: "InvalidRecurrence".into(), message }), ..Default::default() }
        }
    }))
}
