//! Editing a map or a schema as text, and trying it on a sample.

mod result;
mod text;

use api::artifact::{Artifact, ArtifactEdit, ArtifactTest, ArtifactTestResult, ArtifactText, actions_for};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use engine::heavy::{self, NO_WORKFLOW};
use engine::{ArtifactKind, Registry};
use expr::Value;
use wdl::catalogue::Entry;

use super::artifacts::{self, collection, find, present};
use super::refusable;
use super::resources::etag;
use crate::http::media::{ArtifactFile, RawBody};
use crate::http::permission::{Develop, View};
use crate::http::reply::Saved;
use crate::http::{ApiError, ApiResult, Caller, Conditional, JsonBody, Route, Server, Shared, Tagged, etag_header};

pub fn routes() -> Vec<Route> {
    let of_kind = |(kind, [reading, saving, testing]): (ArtifactKind, [&'static str; 3])| {
        let one = format!("/{}/{{{}}}", collection(kind), kind.word());
        [
            Route::get(format!("{one}/text"), View, reading, (kind, read)),
            Route::put(format!("{one}/text"), Develop, saving, (kind, save)),
            Route::post(format!("{one}/test"), Develop, testing, (kind, test)).audited(false),
        ]
    };
    let kinds = [
        (ArtifactKind::Map, ["Read a map's text", "Save a map's text", "Try a map on a sample"]),
        (ArtifactKind::Schema, ["Read a schema's text", "Save a schema's text", "Try a schema on a sample"]),
    ];
    kinds.into_iter().flat_map(of_kind).collect()
}

async fn read(
    kind: ArtifactKind,
    State(server): State<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> ApiResult<Tagged<ArtifactText>> {
    let registry = server.engine.registry();
    let answer = heavy::run(&NO_WORKFLOW, || {
        let artifact = find(&registry, kind, &name)?;
        let resource = present(&server, &registry, artifact);
        let revision = etag(&server, &resource.id, &artifact.digest, &[]);
        Ok(ArtifactText { text: text::read(artifact)?, revision, etag: resource.properties.etag })
    });
    let text = refusable(&headers, answer.await)?;
    Ok((etag_header(&text.etag), text))
}

async fn save(
    kind: ArtifactKind,
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    JsonBody(edit): JsonBody<ArtifactEdit>,
) -> ApiResult<Saved<Json<Artifact>>> {
    let artifact = edited(&server.engine.registry(), kind, &name, &edit.text).await?;
    let (name, bytes) = (Path(artifact.name), RawBody(ArtifactFile, artifact.bytes.into()));
    artifacts::save(kind, State(server), caller, name, conditional, bytes).await
}

/// The file that saving this text would make.
async fn edited(registry: &Registry, kind: ArtifactKind, name: &str, new: &str) -> ApiResult<engine::Artifact> {
    let absent = engine::Artifact::new(kind, name, Vec::new());
    let saved = registry.settings.artifacts.get(kind, name).unwrap_or(&absent);
    let make = || engine::Artifact::checked(kind, &saved.name, text::write(saved, new)?.into()).map_err(text::invalid);
    heavy::run(&NO_WORKFLOW, make).await
}

async fn test(
    kind: ArtifactKind,
    State(server): State<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
    JsonBody(test): JsonBody<ArtifactTest>,
) -> ApiResult<Json<ArtifactTestResult>> {
    refusable(&headers, outcome(&server, kind, &name, test).await)
}

async fn outcome(server: &Server, kind: ArtifactKind, name: &str, test: ArtifactTest) -> ApiResult<ArtifactTestResult> {
    let (registry, action) = (server.engine.registry(), action(kind, &test)?);
    let artifact = match &test.text {
        Some(text) => edited(&registry, kind, name, text).await?,
        None => find(&registry, kind, name)?.clone(),
    };
    let content = heavy::run(&NO_WORKFLOW, || Value::parse(test.content.as_str())).await;
    let content = content.map_err(|error| ApiError::invalid_content(format!("'content' can't be read: {error}.")))?;
    let mut inputs: expr::Object = test.inputs.iter().map(|(key, value)| (key.as_str().into(), value.into())).collect();
    inputs.set("content", content);
    inputs.set(kind.word(), Value::object([("name", artifact.name.as_str().into())]));
    let reply = server.engine.worker.try_artifact(action, inputs.into(), artifact).await;
    Ok(heavy::run(&NO_WORKFLOW, || result::of(action, reply)).await)
}

fn action(kind: ArtifactKind, test: &ArtifactTest) -> ApiResult<&'static Entry> {
    let actions = || actions_for(collection(kind));
    let is_it = |entry: &&Entry| {
        let is_kind = |own: &str| test.kind.as_ref().is_some_and(|given| given.eq_ignore_ascii_case(own));
        entry.type_name.eq_ignore_ascii_case(&test.type_name) && entry.kind.is_none_or(is_kind)
    };
    actions().find(is_it).ok_or_else(|| {
        let describe = |entry: &Entry| match entry.kind {
            Some(kind) => format!("{} with the 'kind' {kind}", entry.type_name),
            None => entry.type_name.to_owned(),
        };
        let known = actions().map(describe).collect::<Vec<_>>().join(", ");
        ApiError::invalid_content(format!("The 'type' that applies a {} is one of: {known}.", kind.word()))
    })
}
