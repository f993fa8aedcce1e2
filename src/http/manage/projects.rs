//! Whole projects: what `--project` loaded, deployments and exports.

use api::project::{Change, Deployed, DeployedWorkflow, Deployment, Export, FileProblems};
use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use engine::{Configuration, Rejection, Release, Settings};
use store::Origin;
use wdl::Problem;

use super::resources::begin_edit;
use super::workflows::refusal;
use crate::http::permission::{Develop, View};
use crate::http::reply::Attempt;
use crate::http::{ApiError, ApiResult, Caller, JsonBody, Route, Server, Shared, audit};
use crate::project::{self, Contents, Project, needs, transfer};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/project", View, "Read what the project folder loaded", served),
        Route::post("/deployments", Develop, "Deploy a project", deploy),
        Route::get("/export", Develop, "Export the workflows and settings", export).audited(true),
    ]
}

async fn served(State(server): State<Shared>) -> Json<api::project::Project> {
    Json(server.project.borrow().clone())
}

async fn deploy(
    State(server): State<Shared>,
    caller: Caller,
    JsonBody(deployment): JsonBody<Deployment>,
) -> ApiResult<Attempt<Json<Deployed>, Json<Deployed>>> {
    let decode = |text: String| {
        let bytes = BASE64_STANDARD.decode(text).map(Into::into);
        bytes.map_err(|error| Problem::error("InvalidArtifact", "", format!("It is not base64: {error}")))
    };
    let contents = Contents {
        texts: deployment.files.into_iter().map(|(file, text)| (file, Ok(text))).collect(),
        artifacts: deployment.artifacts.into_iter().map(|(file, text)| (file, decode(text))).collect(),
        nested: Vec::new(),
    };
    let has_settings = check_files(&server, &contents)?;
    let mut project = Project::parse(&contents, &Configuration::default());
    project.check_maps_for(&server.engine.registry());
    refuse_errors(&project.problems)?;

    let merged = transfer::merge(&server.engine.registry().settings.configuration, project.configuration.clone())?;
    let settings = Settings::new(merged, &project::environment());
    let release = Release {
        workflows: project.submissions(),
        origin: Origin::Api,
        configuration: has_settings.then(|| project.configuration.clone()),
        author: caller.name,
        comment: deployment.comment,
        dry_run: deployment.dry_run,
    };
    let edit = match &server.editable {
        // A dry run leaves no entry in the audit log.
        Some(folder) if deployment.dry_run => Some(folder.edit().await?),
        _ => begin_edit(&server).await?,
    };
    let outcomes = match edit {
        Some(edit) => edit.deploy(release).await?,
        None => server.engine.publisher.publish_merging(release, transfer::merge).await?,
    };
    let mut workflows = Vec::new();
    for published in outcomes {
        let change = match published.change {
            engine::Change::Created => Change::Created,
            engine::Change::Changed => Change::Updated,
            engine::Change::Unchanged | engine::Change::Refused(Rejection::Invalid) => Change::Unchanged,
            engine::Change::Refused(rejection) => return Err(refusal(&published.name, rejection, published.problems)),
        };
        let needs = needs::of_workflow(&project.workflows[&published.name], &settings);
        project.report(&project::workflow_file(&published.name), [published.problems, needs].concat());
        let is_pending = deployment.dry_run && change != Change::Unchanged;
        let version = server.engine.publisher.last_number(&published.name).await? + u32::from(is_pending);
        workflows.push(DeployedWorkflow { name: published.name, change, version: version.to_string() });
    }
    refuse_errors(&project.problems)?;
    let changed = workflows.iter().filter(|workflow| workflow.change != Change::Unchanged);
    let changed = changed.map(|workflow| format!("{} version {}", workflow.name, workflow.version));
    let detail: Vec<_> = has_settings.then(|| "Settings".to_owned()).into_iter().chain(changed).collect();
    audit::note(&detail.join(", "));
    let reply = Json(Deployed { workflows, problems: project.problems });
    Ok(if deployment.dry_run { Attempt::DryRun(reply) } else { Attempt::Applied(reply) })
}

/// Tells whether any is a settings file, a map or a schema.
fn check_files(server: &Server, contents: &Contents) -> ApiResult<bool> {
    let mut settings = contents.texts.keys().filter(|file| project::workflow_name(file).is_none()).peekable();
    let has_settings = settings.peek().is_some() || !contents.artifacts.is_empty();
    if let Some(file) = settings.find(|file| !project::SETTINGS_FILES.contains(&file.as_str())) {
        let known = project::SETTINGS_FILES.join(", ");
        return Err(ApiError::invalid_content(format!(
            "'{file}' is not a workflow's workflow.json, nor one of {known}."
        )));
    }
    if has_settings && server.project.borrow().folder.is_some() {
        let message =
            "The server's settings come from its project folder. Deploy only workflows, or change that folder.";
        return Err(ApiError::conflict("SettingsFromProject", message));
    }
    Ok(has_settings)
}

fn refuse_errors(found: &[FileProblems]) -> ApiResult<()> {
    let errors = found.iter().flat_map(|FileProblems { file, problems }| {
        let errors = problems.iter().filter(|problem| problem.is_error());
        errors.map(move |error| Problem { message: format!("{file}: {}", error.message), ..error.clone() })
    });
    let errors: Vec<_> = errors.collect();
    if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid_definition(errors)) }
}

async fn export(State(server): State<Shared>) -> Json<Export> {
    let registry = server.engine.registry();
    let mut files = transfer::export(&registry.settings.configuration);
    let current = registry.iter().filter(|workflow| workflow.origin != Origin::Removed);
    files.extend(current.map(|workflow| (project::workflow_file(&workflow.name), workflow.version.source.clone())));
    let artifacts = registry.settings.artifacts.iter();
    let artifacts = artifacts.map(|artifact| (artifact.path(), BASE64_STANDARD.encode(&artifact.bytes))).collect();
    Json(Export { files, artifacts })
}
