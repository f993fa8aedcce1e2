//! Settings on their way out of a server and into one. An export has null in place of each secret, and a deployment
//! fills each null from what the server has, so deploying an export loses nothing.

use api::project::Files;
use engine::{Configuration, credentials};
use serde_json::{Value, json};

use super::{CONNECTIONS, HOST, LOCAL_SETTINGS, PARAMETERS};

/// Adds deployed settings to the current ones, which other deployments' workflows may rely on.
pub fn merge(current: &Configuration, deployed: Configuration) -> engine::Result<Configuration> {
    let mut merged = current.clone();
    merged.host = deployed.host.or(merged.host);
    merged.app_settings.extend(deployed.app_settings);
    for (name, entry) in deployed.parameters {
        let is_withheld = is_secure(&entry) && wdl::lenient::member(&entry, "value").is_none_or(Value::is_null);
        if !is_withheld || !merged.parameters.contains_key(&name) {
            merged.parameters.insert(name, entry);
        }
    }
    merged.add_connections(&deployed.connections)?;
    for artifact in deployed.artifacts.iter() {
        merged.managed.artifacts.remove(artifact.kind, &artifact.name);
        merged.artifacts.insert(artifact.clone());
    }
    Ok(merged)
}

pub fn export(configuration: &Configuration) -> Files {
    let mut parameters = configuration.parameters.clone();
    for entry in parameters.values_mut().filter(|entry| is_secure(entry)).filter_map(Value::as_object_mut) {
        entry.iter_mut().filter(|(key, _)| key.eq_ignore_ascii_case("value")).for_each(|(_, value)| withhold(value));
    }
    let mut connections = configuration.all_connections();
    credentials::withhold(&mut connections);
    let names: Value = configuration.app_settings.keys().map(|name| (name.clone(), Value::Null)).collect();

    let default_host = json!({
        "version": "2.0",
        "extensionBundle": {"id": "Microsoft.Azure.Functions.ExtensionBundle.Workflows", "version": "[1.*, 2.0.0)"},
    });
    let text = |value: Value| format!("{value:#}\n");
    let files = [
        (HOST, configuration.host.clone().unwrap_or_else(|| text(default_host))),
        (PARAMETERS, text(parameters.into())),
        (CONNECTIONS, text(connections)),
        (LOCAL_SETTINGS, text(json!({"IsEncrypted": false, "Values": names}))),
    ];
    files.into_iter().map(|(file, text)| (file.to_owned(), text)).collect()
}

pub fn is_secure(parameter: &Value) -> bool {
    let kind = wdl::lenient::member(parameter, "type").and_then(Value::as_str);
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("secure"))
}

fn withhold(value: &mut Value) {
    if !value.as_str().is_some_and(credentials::is_reference) {
        *value = Value::Null;
    }
}
