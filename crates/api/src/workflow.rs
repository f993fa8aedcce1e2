use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::Problem;
use wdl::plan::Kind;

use crate::schema::Time;
use crate::{Fault, RawJson};

/// The answer to reading, saving or patching a workflow. Listing gives a bare array of these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workflow {
    pub name: String,
    pub kind: Kind,
    pub is_disabled: bool,
    pub href: String,
    #[serde(rename = "definition_href")]
    pub definition_href: String,
    pub triggers: BTreeMap<String, TriggerType>,
    pub health: Health,
    /// The latest version, which is also the `ETag`. Absent for a project file that has never loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub changed_time: Option<Timestamp>,
    /// When false, `health.error` says why.
    pub runnable: bool,
    /// Those of the latest version, or of the project file when that is broken.
    pub problems: Vec<Problem>,
    /// Comes from `--project`. Unless it has a `file`, it can't be written or deleted through the API.
    pub from_project: bool,
    /// With `--editable`, the file that publishing writes, from the project's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its name before a rename, by which open pages follow it. A restart forgets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_name: Option<String>,
    /// Left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<RawJson>,
    /// The whole `workflow.json`, exactly as it was saved. Left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Workflow {
    pub fn is_read_only(&self) -> bool {
        self.from_project && self.file.is_none()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TriggerType {
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub state: HealthState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum HealthState {
    Healthy,
    Unhealthy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowState")]
pub enum State {
    Enabled,
    Disabled,
}

/// The body of `PATCH /workflows/{w}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "WorkflowPatch")]
pub struct Patch {
    pub state: State,
}

/// A workflow's file in an editable project, as it is on disk, whether or not it loads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileText {
    pub text: String,
    pub etag: String,
}

/// The body of `POST /workflows/{w}/rename`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    pub name: String,
}

/// The answer of `POST /workflows/{w}/validate` when the definition is valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    pub runnable: bool,
    pub problems: Vec<Problem>,
}
