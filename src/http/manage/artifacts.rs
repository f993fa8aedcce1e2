//! Maps and schemas, which have the same routes.

use api::artifact::{Artifact, ArtifactProperties, MAPS, SCHEMAS};
use api::{List, path};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, NoContent};
use engine::{ArtifactKind, Editor, Registry};

use super::resources::{DeleteQuery, begin_edit, editor, etag, has_read_only_project, unconditional, used_by};
use crate::http::media::{ArtifactFile, Media, RawBody};
use crate::http::permission::{Develop, View};
use crate::http::reply::{Raw, Saved};
use crate::http::{ApiError, ApiResult, BodyLimit, Caller, Conditional, Route, Server, Shared, Tagged, etag_header};

pub fn routes() -> Vec<Route> {
    let of_kind = |(kind, [reading, downloading, saving, deleting]): (ArtifactKind, [&'static str; 4])| {
        let one = format!("/{}/{{{}}}", collection(kind), kind.word());
        [
            Route::get(&one, View, reading, (kind, read)),
            Route::get(format!("{one}/content"), View, downloading, (kind, download)),
            Route::put(&one, Develop, saving, (kind, save)),
            Route::delete(&one, Develop, deleting, (kind, delete)),
        ]
    };
    let kinds = [
        (ArtifactKind::Map, ["Read a map", "Download a map", "Save a map", "Delete a map"]),
        (ArtifactKind::Schema, ["Read a schema", "Download a schema", "Save a schema", "Delete a schema"]),
    ];
    let all = Route::get(path::ARTIFACTS, View, "List the maps and schemas", list);
    [all].into_iter().chain(kinds.into_iter().flat_map(of_kind)).collect()
}

pub fn collection(kind: ArtifactKind) -> &'static str {
    match kind {
        ArtifactKind::Map => MAPS,
        ArtifactKind::Schema => SCHEMAS,
    }
}

async fn list(State(server): State<Shared>) -> Json<List<Artifact>> {
    let registry = server.engine.registry();
    let all = registry.settings.artifacts.iter().map(|artifact| present(&server, &registry, artifact));
    let mut value: Vec<_> = all.collect();
    value.sort_by_cached_key(|artifact| (artifact.kind.clone(), artifact.name.to_lowercase()));
    Json(List { value, next_link: None })
}

async fn read(
    kind: ArtifactKind,
    State(server): State<Shared>,
    Path(name): Path<String>,
) -> ApiResult<Tagged<Artifact>> {
    let registry = server.engine.registry();
    let artifact = find(&registry, kind, &name)?;
    let beginning = &artifact.bytes[..artifact.bytes.len().min(ArtifactProperties::PREVIEWED)];
    let mut resource = present(&server, &registry, artifact);
    resource.properties.preview = Some(encoding_rs::UTF_8.decode(beginning).0.into_owned());
    Ok((etag_header(&resource.properties.etag), Json(resource)))
}

/// Never as a page, since a map can hold scripts.
async fn download(
    kind: ArtifactKind,
    State(server): State<Shared>,
    Path(name): Path<String>,
) -> ApiResult<Raw<ArtifactFile>> {
    let artifact = find(&server.engine.registry(), kind, &name)?.clone();
    let file = artifact.name.rsplit('/').next().unwrap_or_default();
    let disposition = format!("attachment; filename*=UTF-8''{}", path::escape(file));
    let headers = [(CONTENT_TYPE, ArtifactFile::TYPE), (CONTENT_DISPOSITION, disposition.as_str())];
    Ok(Raw(ArtifactFile, (headers, artifact.bytes).into_response()))
}

pub async fn save(
    kind: ArtifactKind,
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    RawBody(_, body): RawBody<ArtifactFile>,
) -> ApiResult<Saved<Json<Artifact>>> {
    let invalid = |message| ApiError::bad_request("InvalidArtifact", message);
    let bytes = server.callers.read_body(body, BodyLimit::fixed(engine::Artifact::LARGEST)).await?;
    if bytes.is_empty() {
        return Err(invalid(format!("The {} is empty. Send the file as the body.", kind.word())));
    }
    let artifact = engine::Artifact::checked(kind, &name, bytes).map_err(invalid)?;
    let edit = begin_edit(&server).await?;
    check_compiles(&server, &artifact).map_err(invalid)?;
    let is_new = find(&server.engine.registry(), kind, &name).is_err();
    let editor = editor_of(&server, caller, conditional, kind, &name);
    match edit {
        Some(mut edit) => {
            (editor.precondition)(&server.engine.registry())?;
            edit.save_artifact(&artifact)?;
            edit.commit(&editor.name, Some(kind.comment(&name, "saved"))).await?;
        }
        None => server.engine.publisher.save_artifact(editor, artifact).await?,
    }
    let registry = server.engine.registry();
    Ok(Saved { is_new, reply: Json(present(&server, &registry, find(&registry, kind, &name)?)) })
}

/// One that the project folder owns is refused for that, whatever it holds.
fn check_compiles(server: &Server, artifact: &engine::Artifact) -> Result<(), String> {
    let registry = server.engine.registry();
    let mut artifacts = registry.settings.artifacts.clone();
    if artifacts
        .get(artifact.kind, &artifact.name)
        .is_some_and(|old| present(server, &registry, old).properties.read_only)
    {
        return Ok(());
    }
    artifacts.insert(artifact.clone());
    let actions = registry.iter().flat_map(|workflow| &workflow.version.plan().actions);
    let error = connectors::artifact_error(artifact, &artifacts);
    error
        .or_else(|| connectors::cut_map_error(artifact, &artifacts, actions))
        .map_or(Ok(()), |problem| Err(problem.message))
}

async fn delete(
    kind: ArtifactKind,
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    Query(query): Query<DeleteQuery>,
) -> ApiResult<NoContent> {
    let edit = begin_edit(&server).await?;
    let registry = server.engine.registry();
    let properties = present(&server, &registry, find(&registry, kind, &name)?).properties;
    let mut editor = editor_of(&server, caller, conditional, kind, &name);
    (editor.precondition)(&registry)?;
    if !properties.read_only {
        query.check_unused(&format!("{} '{name}'", kind.word()), &properties.used_by)?;
    }
    if let Some(mut edit) = edit {
        edit.delete_artifact(kind, &name)?;
        edit.commit(&editor.name, Some(kind.comment(&name, "deleted"))).await?;
        editor = unconditional(editor);
    }
    server.engine.publisher.delete_artifact(editor, kind, &name).await?;
    Ok(NoContent)
}

fn editor_of(server: &Shared, caller: Caller, conditional: Conditional, kind: ArtifactKind, name: &str) -> Editor {
    let (what, name) = (format!("{} '{name}'", kind.word()), name.to_owned());
    editor(server, caller, conditional.0, what, move |server, registry| {
        Some(present(server, registry, registry.settings.artifacts.get(kind, &name)?).properties.etag)
    })
}

pub fn find<'a>(registry: &'a Registry, kind: ArtifactKind, name: &str) -> ApiResult<&'a engine::Artifact> {
    let absent = || ApiError::not_found("ArtifactNotFound", format!("There is no {} named '{name}'.", kind.word()));
    registry.settings.artifacts.get(kind, name).ok_or_else(absent)
}

pub fn present(server: &Server, registry: &Registry, artifact: &engine::Artifact) -> Artifact {
    let (kind, name) = (artifact.kind, &artifact.name);
    let id = path::artifact(collection(kind), name);
    let used_by = used_by(registry, |version| version.artifacts.get(kind, name).is_some());
    let properties = ArtifactProperties {
        etag: etag(server, &id, &artifact.digest, &used_by),
        size: artifact.bytes.len() as u64,
        read_only: has_read_only_project(server) && registry.settings.configuration.artifacts.get(kind, name).is_some(),
        used_by,
        preview: None,
    };
    Artifact { id, name: name.clone(), kind: collection(kind).into(), properties }
}
