//! Connections. Each section of `connections.json` has the same routes.

use api::connection::{Connection, ConnectionProperties, Verdict};
use api::{List, path};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::NoContent;
use engine::connector::{Tested, address_in};
use engine::{Editor, Registry, Version, credentials};
use serde_json::{Map, Value, json};
use wdl::catalogue::Provider;
use wdl::connection::{Section, name_in};
use wdl::lenient::member;
use wdl::plan::same_name;

use super::refusable;
use super::resources::{DeleteQuery, begin_edit, editor, etag, has_read_only_project, unconditional, used_by};
use crate::http::permission::{Develop, View};
use crate::http::reply::Saved;
use crate::http::{
    ApiError, ApiResult, Caller, Conditional, JsonBody, JsonObject, Route, Server, Shared, Tagged, etag_header,
};

pub fn routes() -> Vec<Route> {
    let of_section = |section: Section| {
        let one = format!("/{}/{{connection}}", section.key);
        [
            Route::get(&one, View, "Read a connection", (section, read)),
            Route::put(&one, Develop, "Save a connection", (section, save)),
            Route::delete(&one, Develop, "Delete a connection", (section, delete)),
            Route::post(format!("{one}/test"), Develop, "Test a connection", (section, test)),
        ]
    };
    let all = Route::get(path::CONNECTIONS, View, "List the connections", list);
    [all].into_iter().chain(Section::ALL.into_iter().flat_map(of_section)).collect()
}

async fn list(State(server): State<Shared>) -> Json<List<Connection>> {
    let registry = server.engine.registry();
    let known = registry.settings.connections.iter().filter_map(|connection| {
        let section = Section::ALL.into_iter().find(|section| same_name(section.key, &connection.section))?;
        Some(present(&server, &registry, section, connection))
    });
    let mut value: Vec<_> = known.collect();
    value.sort_by_cached_key(|connection| (connection.name.to_lowercase(), connection.kind.clone()));
    Json(List { value, next_link: None })
}

async fn read(
    section: Section,
    State(server): State<Shared>,
    Path(name): Path<String>,
) -> ApiResult<Tagged<Connection>> {
    let connection = find(&server, section, &name)?;
    Ok((etag_header(&connection.properties.etag), Json(connection)))
}

async fn save(
    section: Section,
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    JsonBody(JsonObject(entry)): JsonBody<JsonObject>,
) -> ApiResult<Saved<Tagged<Connection>>> {
    let edit = begin_edit(&server).await?;
    let editor = editor_of(&server, caller, conditional, section, &name);
    // Before the entry is judged, which would miss the secrets of a connection that has been deleted.
    (editor.precondition)(&server.engine.registry())?;
    let saved = server.engine.registry().settings.connections.find(section.key, &name).cloned();
    if saved.is_none() && !wdl::is_workflow_name(&name) {
        return Err(invalid(format!("A connection is named like a workflow. {}", wdl::WORKFLOW_NAME_RULE)));
    }
    check_is_written(saved.as_ref())?;
    let whole = completed(&name, &entry, saved.as_ref())?;
    check(section, &whole)?;
    check_address(&server, section, &whole)?;
    match edit {
        Some(mut edit) => {
            edit.save_connection(section.key, saved.as_ref().map_or(&name, |saved| &saved.name), whole).await?;
            edit.commit(&editor.name, None).await?;
        }
        None => server.engine.publisher.save_connection(editor, section.key, &name, entry).await?,
    }
    Ok(Saved { is_new: saved.is_none(), reply: read(section, State(server), Path(name)).await? })
}

async fn delete(
    section: Section,
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    Query(query): Query<DeleteQuery>,
) -> ApiResult<NoContent> {
    let edit = begin_edit(&server).await?;
    let Connection { name, properties, .. } = find(&server, section, &name)?;
    let mut editor = editor_of(&server, caller, conditional, section, &name);
    (editor.precondition)(&server.engine.registry())?;
    check_is_written(server.engine.registry().settings.connections.find(section.key, &name))?;
    if !properties.read_only {
        query.check_unused(&format!("connection '{name}'"), &properties.used_by)?;
    }
    if let Some(mut edit) = edit {
        edit.delete_connection(section.key, &name)?;
        edit.commit(&editor.name, None).await?;
        editor = unconditional(editor);
    }
    server.engine.publisher.delete_connection(editor, section.key, &name).await?;
    Ok(NoContent)
}

fn editor_of(server: &Shared, caller: Caller, conditional: Conditional, section: Section, name: &str) -> Editor {
    let (what, name) = (format!("connection '{name}'"), name.to_owned());
    editor(server, caller, conditional.0, what, move |server, registry| {
        let connection = registry.settings.connections.find(section.key, &name)?;
        Some(present(server, registry, section, connection).properties.etag)
    })
}

/// With no body, it is the saved connection that is tried.
async fn test(
    section: Section,
    State(server): State<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
    JsonBody(JsonObject(given)): JsonBody<JsonObject>,
) -> ApiResult<Json<Verdict>> {
    refusable(&headers, verdict(&server, section, &name, &given).await)
}

async fn verdict(server: &Server, section: Section, name: &str, given: &Value) -> ApiResult<Verdict> {
    let settings = server.engine.registry().settings.clone();
    let saved = settings.connections.find(section.key, name);
    let evaluated = if given.as_object().is_some_and(Map::is_empty) {
        saved.ok_or_else(|| absent(section, name))?.value.clone()
    } else {
        let entry = completed(name, given, saved)?;
        check(section, &entry)?;
        engine::Connection::evaluate(&entry, &settings)
    };
    let tested = async {
        let entry = evaluated?;
        let unknown = || format!("Millrace has no connector for '{}'.", connector(section, &Value::from(&entry)));
        let provider = Provider::of_connection(section, &Value::from(&entry)).ok_or_else(unknown)?;
        server.engine.worker.test_connection(provider, &entry).await
    };
    let (succeeded, conclusive, message) = match tested.await {
        Ok(Tested::Works(found)) => (true, true, found),
        Ok(Tested::Reached(found)) => (true, false, found),
        Err(reason) => (false, true, reason),
    };
    Ok(Verdict { succeeded, conclusive, message })
}

/// Refuses an address that can never work. An entry that can't be evaluated passes, since its setting may come later.
fn check_address(server: &Server, section: Section, entry: &Value) -> ApiResult<()> {
    let Ok(entry) = engine::Connection::evaluate(entry, &server.engine.registry().settings) else { return Ok(()) };
    let Some(provider) = Provider::of_connection(section, &Value::from(&entry)) else { return Ok(()) };
    address_in(provider, &entry).map(drop).map_err(|failure| invalid(failure.message))
}

fn completed(name: &str, given: &Value, saved: Option<&engine::Connection>) -> ApiResult<Value> {
    let saved = saved.and_then(|saved| saved.written.as_ref());
    Ok(credentials::keep_secrets(name, given, saved.unwrap_or(&Value::Null))?)
}

fn check(section: Section, entry: &Value) -> ApiResult<()> {
    let (needed, is_given) = match Provider::of_connection(section, entry).filter(|provider| !provider.is_service()) {
        Some(Provider { connection: [address, ..], .. }) => {
            (address.key(), member(entry, address.key()).is_some_and(|given| given != ""))
        }
        _ => ("serviceProvider.id", !connector(section, entry).is_empty()),
    };
    if !is_given {
        return Err(invalid(format!("An entry of {} is an object with '{needed}'.", section.key)));
    }
    let problems = wdl::project::connections(&json!({"section": {"name": entry}}).to_string()).1;
    problems.iter().find(|problem| problem.is_error()).map_or(Ok(()), |problem| {
        let path = problem.pointer.trim_start_matches("/section/name/").replace('/', ".");
        Err(invalid(format!("In '{path}': {}", problem.message)))
    })
}

fn check_is_written(saved: Option<&engine::Connection>) -> ApiResult<()> {
    let message = "The connection comes from an expression that stands for its whole section of connections.json.";
    saved.filter(|saved| saved.written.is_none()).map_or(Ok(()), |_| Err(ApiError::conflict("FromProject", message)))
}

fn invalid(message: String) -> ApiError {
    ApiError::bad_request("InvalidConnection", message)
}

fn absent(section: Section, name: &str) -> ApiError {
    ApiError::not_found("ConnectionNotFound", format!("There is no connection named '{name}' in {}.", section.key))
}

fn find(server: &Server, section: Section, name: &str) -> ApiResult<Connection> {
    let registry = server.engine.registry();
    let connection = registry.settings.connections.find(section.key, name).ok_or_else(|| absent(section, name))?;
    Ok(present(server, &registry, section, connection))
}

fn present(server: &Server, registry: &Registry, section: Section, connection: &engine::Connection) -> Connection {
    let engine::Connection { name, written, value, is_managed, .. } = connection;
    let mut entry = written.clone().unwrap_or_default();
    let (id, used_by) =
        (path::connection(section.key, name), used_by(registry, |version| names(version, section, name)));
    let etag = etag(server, &id, entry.to_string().as_bytes(), &used_by);
    credentials::withhold(&mut entry);
    let properties = ConnectionProperties {
        connector: connector(section, &value.as_ref().map_or_else(|_| entry.clone(), Value::from)),
        entry,
        read_only: written.is_none() || (!is_managed && has_read_only_project(server)),
        used_by,
        etag,
    };
    Connection { id, name: name.clone(), kind: section.key.into(), properties }
}

fn connector(section: Section, entry: &Value) -> String {
    match Provider::of_connection(section, entry).filter(|provider| !provider.is_service()) {
        Some(provider) => provider.id.to_owned(),
        None => name_in(Provider::id_in(entry).unwrap_or_default().trim_end_matches('/')).to_ascii_lowercase(),
    }
}

fn names(version: &Version, section: Section, name: &str) -> bool {
    let plan = version.plan();
    let triggers = plan.triggers.iter().map(|trigger| &trigger.inputs);
    triggers.chain(plan.actions.iter().map(|action| &action.inputs)).any(|inputs| {
        let inputs = inputs.field("subscribe").unwrap_or(inputs);
        let given = |path: &&str| wdl::pointer::keys(path).try_fold(inputs, |inner, key| inner.field(&key))?.as_str();
        section.reference_paths.iter().filter_map(given).any(|given| same_name(section.name_in(given), name))
    })
}
