//! App settings, parameters and `host.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Reference, Resource};

pub const PARAMETER_TYPES: [&str; 8] =
    ["String", "Int", "Float", "Bool", "Array", "Object", "SecureString", "SecureObject"];

/// The answer of `GET /settings`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// The project folder that they come from. Absent when they are in the store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub app_settings: SettingsFile,
    pub parameters: SettingsFile,
    /// Has one setting, whose value is the text of `host.json`.
    pub host: SettingsFile,
}

/// The settings that a project has in one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SettingsFile {
    pub file: String,
    /// Why none of them can be changed here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<String>,
    pub value: Vec<Setting>,
}

pub type Setting = Resource<SettingProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SettingProperties {
    pub source: Source,
    /// A parameter's.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Absent for an app setting and a secure parameter, whose value is at the setting's `/value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The workflows, connections and parameters that name it.
    pub used_by: Vec<Reference>,
    /// Changes with its value, and with `usedBy`. Absent while it isn't set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etag: Option<String>,
}

/// Where the value in force comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SettingSource")]
pub enum Source {
    Project,
    Store,
    /// A variable of the server's process, which wins over the other two.
    Environment,
    Unset,
}

/// The answer at a setting's `/value`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SettingValue {
    pub value: Value,
}

/// The body of `PUT /appSettings/{name}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AppSettingBody {
    pub value: String,
}

/// The body of `PUT /parameters/{name}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ParameterBody {
    #[serde(rename = "type")]
    pub kind: String,
    /// Absent to keep the saved one.
    pub value: Option<Value>,
}
