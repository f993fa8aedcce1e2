//! A project's shared files, as they are stored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wdl::lenient::member;
use wdl::plan::same_name;

use super::Artifacts;
use super::credentials::keep_secrets;
use crate::Result;

/// What a project has beside its workflows. It is stored sealed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    /// The text of `host.json`.
    pub host: Option<String>,
    pub app_settings: BTreeMap<String, String>,
    /// Each name with its `type` and `value`.
    pub parameters: serde_json::Map<String, Value>,
    pub connections: Value,
    /// Stored apart, here and below.
    #[serde(skip)]
    pub artifacts: Artifacts,
    pub managed: Managed,
}

/// What was made through the API. It outlasts changes to a project's files, whose namesakes hide it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Managed {
    /// In the shape of `connections.json`.
    pub connections: Value,
    #[serde(skip)]
    pub artifacts: Artifacts,
}

impl Configuration {
    /// Adds the entries of a `connections.json`. Each replaces its namesake, whose secrets stand in for its nulls.
    pub fn add_connections(&mut self, file: &Value) -> Result<()> {
        for (section, entries) in file.as_object().into_iter().flatten() {
            for (name, given) in entries.as_object().into_iter().flatten() {
                let managed = take(&mut self.managed.connections, section, name);
                let saved = take(&mut self.connections, section, name).or(managed).unwrap_or_default();
                let entry = keep_secrets(name, given, &saved)?;
                if !entry.is_null() {
                    put(&mut self.connections, section, name, entry);
                }
            }
            // An expression may stand for a whole section.
            if entries.is_string() {
                *slot(&mut self.connections, section) = entries.clone();
            }
        }
        Ok(())
    }

    /// Those of the files and of the API, as one `connections.json`.
    pub fn all_connections(&self) -> Value {
        let mut all = if self.connections.is_null() { json!({}) } else { self.connections.clone() };
        for (section, entries) in self.managed.connections.as_object().into_iter().flatten() {
            for (name, entry) in entries.as_object().into_iter().flatten() {
                if !slot(&mut all, section).is_string() && slot(slot(&mut all, section), name).is_null() {
                    put(&mut all, section, name, entry.clone());
                }
            }
        }
        all
    }
}

/// The member with this key in any letter case, which is made if need be.
fn slot<'a>(object: &'a mut Value, key: &str) -> &'a mut Value {
    if !object.is_object() {
        *object = json!({});
    }
    let spelt = object.as_object().and_then(|members| members.keys().find(|known| same_name(known, key)));
    let spelt = spelt.map_or(key, String::as_str).to_owned();
    &mut object[spelt]
}

/// Sets an entry of a `connections.json`.
pub fn put(file: &mut Value, section: &str, name: &str, entry: Value) {
    *slot(slot(file, section), name) = entry;
}

/// Removes an entry of a `connections.json`.
pub fn take(file: &mut Value, section: &str, name: &str) -> Option<Value> {
    let known = member(file, section)?.as_object()?.keys().find(|known| same_name(known, name))?.clone();
    slot(file, section).as_object_mut()?.shift_remove(&known)
}
