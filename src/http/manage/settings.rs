//! App settings, parameters and `host.json`: those of the project folder, or else those in the store.

use std::collections::BTreeMap;

use api::settings::{
    AppSettingBody, ParameterBody, Setting, SettingProperties, SettingValue, Settings, SettingsFile, Source,
};
use api::{Reference, path};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::NoContent;
use engine::{Registry, credentials};
use serde_json::Value;
use wdl::lenient::member;
use wdl::plan::same_name;

use super::resources::{DeleteQuery, LayoutQuery, begin_edit, editor, etag, has_read_only_project};
use crate::http::extract::TextBody;
use crate::http::permission::Develop;
use crate::http::reply::Saved;
use crate::http::{ApiError, ApiResult, Caller, Conditional, JsonBody, Route, Server, Shared, Tagged, etag_header};
use crate::project::settings::{APP_SETTING, Change, PARAMETER, readers};
use crate::project::transfer::is_secure;
use crate::project::{self, HOST, LOCAL_SETTINGS, PARAMETERS};

const LONGEST_NAME: usize = 250;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    AppSetting,
    Parameter,
    Host,
}

/// A setting with its value, which may be one that the setting doesn't show.
struct Known {
    setting: Setting,
    value: Option<Value>,
}

pub fn routes() -> Vec<Route> {
    let of_kind = |kind: Kind, one: &str, [reading, revealing, deleting]: [&'static str; 3]| {
        [
            Route::get(one, Develop, reading, move |server, Path(name): Path<String>| read(kind, server, name)),
            Route::get(format!("{one}/value"), Develop, revealing, (kind, reveal)).audited(true),
            Route::delete(one, Develop, deleting, (kind, delete)),
        ]
    };
    let (app_setting, parameter) = ("/appSettings/{setting}", "/parameters/{parameter}");
    let mut routes = vec![
        Route::get(path::SETTINGS, Develop, "List the settings", list),
        Route::put(app_setting, Develop, "Save an app setting", save_app_setting),
        Route::put(parameter, Develop, "Save a parameter", save_parameter),
        Route::get(path::HOST, Develop, "Read host.json", |server| read(Kind::Host, server, HOST.to_owned())),
        Route::put(path::HOST, Develop, "Save host.json", save_host),
    ];
    let summaries = ["Read an app setting", "Show an app setting's value", "Delete an app setting"];
    routes.extend(of_kind(Kind::AppSetting, app_setting, summaries));
    let summaries = ["Read a parameter", "Show a parameter's value", "Delete a parameter"];
    routes.extend(of_kind(Kind::Parameter, parameter, summaries));
    routes
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<Settings>> {
    let listing = move || {
        let registry = server.engine.registry();
        let [app_settings, parameters, host] =
            [Kind::AppSetting, Kind::Parameter, Kind::Host].map(|kind| SettingsFile {
                file: kind.file().to_owned(),
                read_only: read_only(&server, kind),
                value: kind.all(&server, &registry).into_iter().map(|known| known.setting).collect(),
            });
        let folder = server.project.borrow().folder.clone();
        Json(Settings { folder, app_settings, parameters, host })
    };
    tokio::task::spawn_blocking(listing).await.map_err(ApiError::internal)
}

async fn read(kind: Kind, State(server): State<Shared>, name: String) -> ApiResult<Tagged<Setting>> {
    let setting = kind.find(&server, &server.engine.registry(), &name).ok_or_else(|| kind.absent(&name))?.setting;
    Ok((setting.properties.etag.as_deref().and_then(etag_header), Json(setting)))
}

async fn reveal(kind: Kind, State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Json<SettingValue>> {
    let value = kind.find(&server, &server.engine.registry(), &name).and_then(|known| known.value);
    Ok(Json(SettingValue { value: value.ok_or_else(|| kind.absent(&name))? }))
}

async fn save_app_setting(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    JsonBody(AppSettingBody { value }): JsonBody<AppSettingBody>,
) -> ApiResult<Saved<Tagged<Setting>>> {
    let change = |name| Change::AppSetting { name, value: Some(value) };
    save(Kind::AppSetting, server, caller, name, conditional, change).await
}

async fn save_parameter(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    JsonBody(given): JsonBody<ParameterBody>,
) -> ApiResult<Saved<Tagged<Setting>>> {
    save(Kind::Parameter, server, caller, name, conditional, |name| Change::Parameter { name, given: Some(given) })
        .await
}

async fn save_host(
    State(server): State<Shared>,
    caller: Caller,
    Query(LayoutQuery { verbatim }): Query<LayoutQuery>,
    conditional: Conditional,
    TextBody(text): TextBody,
) -> ApiResult<Saved<Tagged<Setting>>> {
    save(Kind::Host, server, caller, HOST.to_owned(), conditional, |_| Change::Host { text, verbatim }).await
}

async fn save(
    kind: Kind,
    server: Shared,
    caller: Caller,
    name: String,
    conditional: Conditional,
    change: impl FnOnce(String) -> Change,
) -> ApiResult<Saved<Tagged<Setting>>> {
    let was_set = write(kind, &server, caller, &name, conditional, |name, current| {
        if current.is_none() && (name.len() > LONGEST_NAME || name.trim() != name || name.contains(char::is_control)) {
            let rule = format!("A name has up to {LONGEST_NAME} bytes, no control character, and no space at an end.");
            return Err(ApiError::bad_request("InvalidSettingName", rule));
        }
        Ok(change(name))
    });
    Ok(Saved { is_new: !was_set.await?, reply: read(kind, State(server), name).await? })
}

async fn delete(
    kind: Kind,
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    conditional: Conditional,
    Query(query): Query<DeleteQuery>,
) -> ApiResult<NoContent> {
    let deleted = write(kind, &server, caller, &name, conditional, |name, current| {
        let used_by = &current.ok_or_else(|| kind.absent(&name))?.properties.used_by;
        query.check_unused(&kind.what(&name), &Vec::from_iter(used_by.iter().map(|reader| reader.name.clone())))?;
        Ok(match kind {
            Kind::Parameter => Change::Parameter { name, given: None },
            _ => Change::AppSetting { name, value: None },
        })
    });
    deleted.await.map(|_| NoContent)
}

/// `change` gets the name as it is spelt already, and the setting if it is set. Tells whether it was.
async fn write(
    kind: Kind,
    server: &Shared,
    caller: Caller,
    name: &str,
    Conditional(precondition): Conditional,
    change: impl FnOnce(String, Option<&Setting>) -> ApiResult<Change>,
) -> ApiResult<bool> {
    if has_read_only_project(server) {
        return Err(ApiError::conflict("FromProject", read_only(server, kind).unwrap_or_default()));
    }
    let edit = begin_edit(server).await?;
    let registry = server.engine.registry();
    let current = kind.find(server, &registry, name).map(|known| known.setting);
    let current = current.filter(|setting| setting.properties.source != Source::Unset);
    let name = current.as_ref().map_or(name, |setting| &setting.name).to_owned();
    if kind == Kind::AppSetting && project::environment().contains_key(&name) {
        let message = format!("The server's environment sets '{name}', and wins. Change the variable, and restart.");
        return Err(ApiError::conflict("FromEnvironment", message));
    }

    let (what, wanted) = (kind.what(&name), name.clone());
    let comment = Some(format!("The {what} was changed"));
    let editor = editor(server, caller, precondition, what, move |server, registry| {
        kind.find(server, registry, &wanted)?.setting.properties.etag
    });
    (editor.precondition)(&registry)?;
    let change = change(name, current.as_ref())?;
    match edit {
        Some(mut edit) => {
            edit.change_setting(change)?;
            edit.commit(&editor.name, comment).await?;
        }
        None => {
            server
                .engine
                .publisher
                .configure(editor, comment, move |settings| change.clone().apply_to(settings))
                .await?
        }
    }
    Ok(current.is_some())
}

/// Why settings of this kind can't be changed.
fn read_only(server: &Server, kind: Kind) -> Option<String> {
    if has_read_only_project(server) {
        return Some(format!("The project folder is served without --editable. Change {} there.", kind.file()));
    }
    project::unloaded(&server.project.borrow(), kind.file())
}

impl Kind {
    fn file(self) -> &'static str {
        match self {
            Self::AppSetting => LOCAL_SETTINGS,
            Self::Parameter => PARAMETERS,
            Self::Host => HOST,
        }
    }

    fn what(self, name: &str) -> String {
        match self {
            Self::AppSetting => format!("app setting '{name}'"),
            Self::Parameter => format!("parameter '{name}'"),
            Self::Host => format!("file {HOST}"),
        }
    }

    fn absent(self, name: &str) -> ApiError {
        ApiError::not_found("SettingNotFound", format!("There is no {}.", self.what(name)))
    }

    /// Tries the exact name, then any letter case.
    fn find(self, server: &Server, registry: &Registry, name: &str) -> Option<Known> {
        let namesakes = self.all(server, registry).into_iter().filter(|known| same_name(&known.setting.name, name));
        namesakes.min_by_key(|known| known.setting.name != name)
    }

    /// By name.
    fn all(self, server: &Server, registry: &Registry) -> Vec<Known> {
        let source = if server.project.borrow().folder.is_some() { Source::Project } else { Source::Store };
        let mut all = match self {
            Self::AppSetting => app_settings(registry, source),
            Self::Parameter => parameters(registry, source),
            Self::Host => {
                let text = registry.settings.configuration.host.clone().map(Value::from);
                let mut host = Known::new(path::HOST.into(), HOST, source, text.clone(), &[]);
                host.setting.properties.value = text;
                vec![host]
            }
        };
        for Known { setting: Setting { id, properties, .. }, value } in &mut all {
            let users: Vec<_> = properties.used_by.iter().map(|reader| reader.id.clone()).collect();
            let content = value.as_ref().map(|value| format!("{:?} {value}", properties.kind));
            properties.etag = content.map(|content| etag(server, id, content.as_bytes(), &users));
        }
        all.sort_by_cached_key(|known| known.setting.name.to_lowercase());
        all
    }
}

impl Known {
    fn new(id: String, name: &str, source: Source, value: Option<Value>, readers: &[(String, Reference)]) -> Self {
        let its_own = readers.iter().filter(|(read, _)| same_name(read, name));
        let mut used_by: Vec<_> = its_own.map(|(_, reader)| reader.clone()).collect();
        used_by.dedup();
        let source = if value.is_some() { source } else { Source::Unset };
        let properties = SettingProperties { source, kind: None, value: None, used_by, etag: None };
        let kind = id.split('/').nth(1).unwrap_or_default().to_owned();
        Self { setting: Setting { id, name: name.to_owned(), kind, properties }, value }
    }
}

/// Those that are saved or read. The process's other variables are none of a developer's business.
fn app_settings(registry: &Registry, source: Source) -> Vec<Known> {
    let (settings, readers, variables) = (&registry.settings, readers(registry, APP_SETTING), project::environment());
    let spelt = |name: &String| {
        let namesakes = settings.app_settings.keys().filter(|known| known.eq_ignore_ascii_case(name));
        namesakes.min_by_key(|known| *known != name).unwrap_or(name).clone()
    };
    let of_workflows = variables.keys().filter(|name| name.starts_with("Workflows."));
    let names = settings.configuration.app_settings.keys().chain(of_workflows).cloned();
    let names = names.chain(readers.iter().map(|(name, _)| spelt(name)));
    let values: BTreeMap<_, _> = names.map(|name| (name.clone(), settings.app_setting(&name))).collect();
    let known = |(name, value): (String, Option<&str>)| {
        let source = if variables.contains_key(&name) { Source::Environment } else { source };
        Known::new(path::app_setting(&name), &name, source, value.map(Value::from), &readers)
    };
    values.into_iter().map(known).collect()
}

fn parameters(registry: &Registry, source: Source) -> Vec<Known> {
    let readers = readers(registry, PARAMETER);
    let known = |(name, entry): (&String, &Value)| {
        let value = member(entry, "value").cloned();
        let mut known = Known::new(path::parameter(name), name, source, value.clone(), &readers);
        let properties = &mut known.setting.properties;
        properties.kind = member(entry, "type").and_then(Value::as_str).map(str::to_owned);
        properties.value = value.filter(|it| !is_secure(entry) || it.as_str().is_some_and(credentials::is_reference));
        known
    };
    registry.settings.configuration.parameters.iter().map(known).collect()
}
