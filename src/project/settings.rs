//! App settings, parameters and `host.json`, one at a time: what reads each, and changes to them.

use api::settings::{PARAMETER_TYPES, ParameterBody};
use api::{Reference, path};
use engine::{Configuration, Error, Registry, Result};
use serde_json::{Value, json};
use store::Origin;
use wdl::lenient::{entry, member};
use wdl::project::names_read;
use wdl::{Json, Problem, Template};

/// The functions that read a setting.
pub const APP_SETTING: &str = "appsetting";
pub const PARAMETER: &str = "parameters";

/// An absent value deletes the setting.
#[derive(Clone)]
pub enum Change {
    AppSetting { name: String, value: Option<String> },
    Parameter { name: String, given: Option<ParameterBody> },
    Host { text: String, verbatim: bool },
}

impl Change {
    /// Makes it in the settings of a server that has no project folder.
    pub fn apply_to(self, configuration: &mut Configuration) -> Result<()> {
        let Configuration { app_settings, parameters, host, .. } = configuration;
        match self {
            Self::AppSetting { name, value: Some(value) } => _ = app_settings.insert(name, value),
            Self::AppSetting { name, value: None } => _ = app_settings.remove(&name),
            Self::Parameter { name, given: Some(given) } => {
                let new = parameter_entry(&name, given, parameters.get(&name).unwrap_or(&Value::Null))?;
                parameters.insert(name, new);
            }
            Self::Parameter { name, given: None } => _ = parameters.shift_remove(&name),
            Self::Host { text, .. } => {
                check_host(&text)?;
                *host = Some(text);
            }
        }
        Ok(())
    }
}

/// The entry `old` of `parameters.json` with the given type and value.
pub(super) fn parameter_entry(name: &str, given: ParameterBody, old: &Value) -> Result<Value> {
    let invalid = |message: String| Error::bad_request("InvalidParameter", message);
    let ParameterBody { kind, value } = given;
    let value = value.or_else(|| member(old, "value").cloned());
    let value = value.ok_or_else(|| invalid(format!("The parameter '{name}' needs a value.")))?;
    let fits = match kind.to_ascii_lowercase().as_str() {
        "string" | "securestring" => value.is_string(),
        "int" => value.is_i64(),
        "float" => value.is_number(),
        "bool" => value.is_boolean(),
        "array" => value.is_array(),
        "object" | "secureobject" => value.is_object(),
        _ => return Err(invalid(format!("'{kind}' is not one of the types {}.", PARAMETER_TYPES.join(", ")))),
    };
    if !fits && !matches!(Template::parse(&value), Ok(Template::Expression(_))) {
        return Err(invalid(format!("The value of '{name}' is not of the type {kind}.")));
    }
    let mut new = if old.is_object() { old.clone() } else { json!({}) };
    for (key, value) in [("type", kind.into()), ("value", value)] {
        new[entry(old, key).map_or(key, |(spelt, _)| spelt.as_str())] = value;
    }
    let mut problems = wdl::project::parameters(&json!({name: new}).to_string()).1;
    problems.iter_mut().for_each(|problem| problem.position = None);
    refuse_errors(problems).map(|()| new)
}

/// A file of just `null` would load, as one with no settings, but nobody means to save that.
pub(super) fn check_host(text: &str) -> Result<()> {
    if Json::parse(text).is_ok_and(|file| file.to_value().is_null()) {
        return Err(Error::bad_request("InvalidSetting", "host.json must be an object."));
    }
    refuse_errors(wdl::HostSettings::parse(text).1)
}

fn refuse_errors(problems: Vec<Problem>) -> Result<()> {
    if problems.iter().any(Problem::is_error) { Err(Error::Invalid(problems)) } else { Ok(()) }
}

/// Each call of `function` with a plain name, as that name and the workflow, connection or parameter that it is in.
pub fn readers(registry: &Registry, function: &str) -> Vec<(String, Reference)> {
    let mut found = Vec::new();
    let mut add = |value: &Value, kind: &str, name: &str, id: String| {
        let reader = Reference { id, name: name.to_owned(), kind: kind.to_owned() };
        found.extend(names_read(value, function).into_iter().map(|name| (name, reader.clone())));
    };
    for workflow in registry.iter().filter(|workflow| workflow.origin != Origin::Removed) {
        let source = &workflow.version.source;
        // Most read no setting, and parsing is the costly part.
        if source.to_ascii_lowercase().contains(function)
            && let Ok(file) = Json::parse(source)
        {
            add(&file.to_value(), "workflows", &workflow.name, path::workflow(&workflow.name));
        }
    }
    for connection in registry.settings.connections.iter() {
        let engine::Connection { section, name, written, .. } = connection;
        add(written.as_ref().unwrap_or(&Value::Null), section, name, path::connection(section, name));
    }
    for (name, parameter) in &registry.settings.configuration.parameters {
        add(parameter, "parameters", name, path::parameter(name));
    }
    found
}
