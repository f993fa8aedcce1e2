use api::trigger::KeyChoice;
use api::workflow::{Patch, Rename, State as Switch, Validation, Workflow};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::NoContent;
use engine::{Change, Expect, Published, Rejection, Release, Submission};
use schemars::JsonSchema;
use serde::Deserialize;
use store::{Etags, Origin, Precondition};
use wdl::plan::same_name;

use super::resources::begin_edit;
use super::triggers::key_kind;
use crate::http::extract::TextBody;
use crate::http::permission::{Develop, Operate, View};
use crate::http::reply::Saved;
use crate::http::{ApiError, ApiResult, Base, Caller, Conditional, JsonBody, Route, Server, Shared, Tagged};
use crate::http::{audit, etag_header, present};
use crate::project::{self, Edit};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/workflows", View, "List the workflows", list),
        Route::get("/workflows/{workflow}", View, "Read a workflow", read),
        Route::put("/workflows/{workflow}", Develop, "Publish a workflow", save),
        Route::patch("/workflows/{workflow}", Operate, "Enable or disable a workflow", switch),
        Route::delete("/workflows/{workflow}", Develop, "Delete a workflow", delete),
        Route::post("/workflows/{workflow}/rename", Develop, "Rename a workflow", rename),
        Route::post("/workflows/{workflow}/validate", Develop, "Validate a definition", validate).audited(false),
        Route::post("/workflows/{workflow}/regenerateAccessKey", Develop, "Replace a trigger key", regenerate_key),
    ]
}

pub async fn list(State(server): State<Shared>, base: Base) -> Json<Vec<Workflow>> {
    let (registry, project) = (server.engine.registry(), server.project.borrow());
    let mut workflows: Vec<_> = registry.iter().map(|workflow| present::workflow(&base, workflow, &project)).collect();
    for found in &project.problems {
        let never_loaded = project::workflow_name(&found.file).filter(|name| registry.get(name).is_none());
        workflows.extend(never_loaded.map(|name| present::broken_workflow(&base, name, &found.problems, &project)));
    }
    workflows.sort_by_cached_key(|workflow| workflow.name.to_lowercase());
    Json(workflows)
}

async fn read(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    Path(name): Path<String>,
) -> ApiResult<Tagged<Workflow>> {
    whole(&server, &caller, &base, &name)
}

fn whole(server: &Server, caller: &Caller, base: &Base, name: &str) -> ApiResult<Tagged<Workflow>> {
    let (registry, project) = (server.engine.registry(), server.project.borrow());
    let Some(workflow) = registry.get(name) else {
        let problems = present::file_problems(&project, name).ok_or_else(|| ApiError::no_workflow(name))?;
        return Ok((None, Json(present::broken_workflow(base, name, problems, &project))));
    };
    let source = present::credentials::source(&workflow.version, caller.role);
    let body = Workflow {
        definition: present::definition(&source),
        source: Some(source),
        ..present::workflow(base, workflow, &project)
    };
    Ok((etag_header(&workflow.version.name()), Json(body)))
}

#[derive(Deserialize, JsonSchema)]
struct SaveQuery {
    /// Kept with the new version.
    comment: Option<String>,
    /// With true, a project's file gets the body's own layout, and doesn't keep the one it has.
    #[serde(default)]
    verbatim: bool,
}

async fn save(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    Path(name): Path<String>,
    Query(query): Query<SaveQuery>,
    Conditional(precondition): Conditional,
    TextBody(text): TextBody,
) -> ApiResult<Saved<Tagged<Workflow>>> {
    let edit = begin_edit(&server).await?;
    let expect = expectation(&precondition, &name, server.engine.workflows.get(&name).as_deref())?;
    let outcomes = match edit {
        Some(edit) => write_file(edit, &name, text, query.verbatim, &caller.name, query.comment).await?,
        None => {
            let (source, enabled) = take_state(text)?;
            let release = Release {
                workflows: vec![Submission { name: name.clone(), source, expect, enabled }],
                origin: Origin::Api,
                configuration: None,
                author: caller.name.clone(),
                comment: query.comment,
                dry_run: false,
            };
            server.engine.publisher.publish(release).await?
        }
    };
    let (mut is_new, mut effect) = (false, "");
    for published in outcomes.into_iter().filter(|published| same_name(&published.name, &name)) {
        match published.change {
            Change::Refused(rejection) => return Err(refusal(&name, rejection, published.problems)),
            Change::Created => is_new = true,
            Change::Changed => {}
            Change::Unchanged => effect = ", unchanged",
        }
    }
    let version = server.engine.registry().get(&name).map(|workflow| workflow.version.name()).unwrap_or_default();
    audit::note(&format!("Version {version}{effect}"));
    Ok(Saved { is_new, reply: whole(&server, &caller, &base, &name)? })
}

async fn write_file(
    mut edit: Edit,
    name: &str,
    text: String,
    verbatim: bool,
    author: &str,
    comment: Option<String>,
) -> ApiResult<Vec<Published>> {
    // A `state` that the file has already is part of its text, and no order.
    let state_of = |file: Option<wdl::Json>| Some(file?.get("/state")?.to_value());
    let is_the_files = state_of(edit.workflow(name)?) == state_of(wdl::Json::parse(&text).ok());
    let (source, enabled) = if is_the_files { (text, None) } else { take_state(text)? };
    edit.save_workflow(name, source, verbatim, enabled)?;
    Ok(edit.commit(author, comment).await?)
}

/// `state` is a switch and no part of the version, so it is taken out of the source.
fn take_state(text: String) -> ApiResult<(String, Option<bool>)> {
    let Ok(mut file) = wdl::Json::parse(&text) else { return Ok((text, None)) };
    let Some(state) = file.remove("/state") else { return Ok((text, None)) };
    match state.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some(word @ ("enabled" | "disabled")) => Ok((file.to_string(), Some(word == "enabled"))),
        _ => Err(ApiError::invalid_content("'state' must be \"Enabled\" or \"Disabled\".")),
    }
}

/// Publishing checks again that the version is the one that met the precondition.
fn expectation(precondition: &Precondition, name: &str, current: Option<&engine::Workflow>) -> ApiResult<Expect> {
    let Some(current) = current else {
        precondition.check(&format!("workflow '{name}'"), None)?;
        return Ok(if precondition.if_none_match.is_some() { Expect::Absent } else { Expect::Any });
    };
    current.check(precondition)?;
    let is_pinned = matches!(precondition.if_match, Some(Etags::OneOf(_)));
    Ok(current.version.number.filter(|_| is_pinned).map_or(Expect::Any, Expect::Version))
}

fn stale() -> ApiError {
    let message = "The workflow is not at the version that the request expects. Read it again.";
    ApiError::new(StatusCode::PRECONDITION_FAILED, "PreconditionFailed", message)
}

pub fn refusal(name: &str, rejection: Rejection, problems: Vec<wdl::Problem>) -> ApiError {
    match rejection {
        Rejection::Invalid => ApiError::invalid_definition(problems),
        Rejection::BadName => ApiError::invalid_definition(vec![project::bad_name(name)]),
        Rejection::Stale => stale(),
        Rejection::FromProject => {
            let message = format!(
                "'{name}' comes from the server's project folder. Change its file, save a copy, or serve it with --editable."
            );
            ApiError::conflict("WorkflowFromProject", message)
        }
    }
}

async fn switch(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(patch): JsonBody<Patch>,
) -> ApiResult<Tagged<Workflow>> {
    audit::note(&format!("{:?}", patch.state));
    server.engine.publisher.set_enabled(&name, patch.state == Switch::Enabled, &precondition).await?;
    whole(&server, &caller, &base, &name)
}

async fn delete(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
) -> ApiResult<NoContent> {
    match begin_edit(&server).await?.filter(|edit| edit.has_workflow(&name)) {
        Some(edit) => {
            expectation(&precondition, &name, server.engine.workflows.get(&name).as_deref())?;
            edit.delete_workflow(&name, &caller.name).await?;
        }
        None => server.engine.publisher.delete(&name, &precondition).await?,
    }
    Ok(NoContent)
}

async fn rename(
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(new): JsonBody<Rename>,
) -> ApiResult<Tagged<Workflow>> {
    let edit = begin_edit(&server).await?;
    server.engine.workflows.get(&name).ok_or_else(|| ApiError::no_workflow(&name))?.check(&precondition)?;
    let message =
        "Renaming moves a workflow's folder, in a project that is served with --editable. Save a copy instead.";
    let edit = edit.ok_or_else(|| ApiError::conflict("NotInProject", message))?;
    edit.rename_workflow(&name, &new.name, &caller.name).await?;
    audit::note(&format!("To {}", new.name));
    whole(&server, &caller, &base, &new.name)
}

/// Takes a `workflow.json`, or Azure's `{"properties": {"definition", "kind", "parameters"}}`.
async fn validate(State(server): State<Shared>, TextBody(source): TextBody) -> ApiResult<Json<Validation>> {
    let mut environment = server.engine.registry().environment();
    if let Ok(body) = wdl::Json::parse(&source)
        && let Some(given) = body.get("/properties/parameters")
    {
        environment.parameters.get_or_insert_default().extend(given.members().map(|(name, _)| name.to_owned()));
    }
    let compiled = wdl::compile(&source, &environment);
    if !compiled.is_valid() {
        return Err(ApiError::invalid_definition(compiled.problems));
    }
    Ok(Json(Validation { runnable: compiled.is_runnable(), problems: compiled.problems }))
}

async fn regenerate_key(
    State(server): State<Shared>,
    Path(name): Path<String>,
    JsonBody(choice): JsonBody<KeyChoice>,
) -> ApiResult<()> {
    let key =
        choice.key_type.ok_or_else(|| ApiError::invalid_content("Give 'keyType': \"Primary\" or \"Secondary\"."))?;
    audit::note(&format!("{key:?}"));
    server.engine.publisher.regenerate_key(&name, key_kind(key)).await?;
    Ok(())
}
