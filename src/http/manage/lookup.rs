//! Extractors for the resources that a path names. Each answers 404 for one that isn't there.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use engine::{Engine, Workflow};
use store::{Run, RunId, WorkflowId};

use crate::http::{ApiError, ApiResult, Input, Shared};

async fn parameter(parts: &mut Parts, name: &str) -> ApiResult<String> {
    let parameters = RawPathParams::from_request_parts(parts, &()).await;
    let parameters = parameters.map_err(|rejection| ApiError::bad_request("InvalidPath", rejection.body_text()))?;
    let value = parameters.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_owned());
    value.ok_or_else(|| ApiError::internal(format!("its route has no {{{name}}}")))
}

impl Input for Published {}
impl Input for Known {}
impl Input for StoredRun {}
impl Input for NamedTrigger {}

/// The `{workflow}`, which has a published version.
pub struct Published(pub Arc<Workflow>);

impl FromRequestParts<Shared> for Published {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let name = parameter(parts, "workflow").await?;
        server.engine.registry().get(&name).cloned().map(Self).ok_or_else(|| ApiError::no_workflow(&name))
    }
}

/// The `{workflow}`, which may have been deleted or only tested: its history is still there.
pub struct Known {
    pub id: WorkflowId,
    pub name: String,
}

impl FromRequestParts<Shared> for Known {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let name = parameter(parts, "workflow").await?;
        Ok(Self { id: server.engine.registry().id_of(&name).ok_or_else(|| ApiError::no_workflow(&name))?, name })
    }
}

impl Known {
    pub async fn run(&self, engine: &Engine, name: &str) -> ApiResult<Run> {
        let id: RunId = name.parse().map_err(|_| ApiError::no_run())?;
        Some(engine.archive.run(id).await?).filter(|run| run.workflow == self.id).ok_or_else(ApiError::no_run)
    }
}

/// The `{run}` of the `{workflow}`.
pub struct StoredRun(pub Run);

impl FromRequestParts<Shared> for StoredRun {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let workflow = Known::from_request_parts(parts, server).await?;
        Ok(Self(workflow.run(&server.engine, &parameter(parts, "run").await?).await?))
    }
}

/// The `{trigger}` of the `{workflow}`, as an index into its latest plan.
pub struct NamedTrigger(pub Arc<Workflow>, pub usize);

impl FromRequestParts<Shared> for NamedTrigger {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let Published(workflow) = Published::from_request_parts(parts, server).await?;
        let name = parameter(parts, "trigger").await?;
        let index = workflow.version.plan().trigger_id(&name).ok_or_else(|| ApiError::no_trigger(&name))?;
        Ok(Self(workflow, index))
    }
}

impl NamedTrigger {
    pub fn plan(&self) -> &wdl::plan::Trigger {
        &self.0.version.plan().triggers[self.1]
    }
}
