//! Whole projects: what `--project` loaded, deployments and exports.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::Problem;

use crate::schema::Time;

/// The text of a project's files, by their paths from its root with `/` between the parts: `host.json`,
/// `orders/workflow.json`.
pub type Files = BTreeMap<String, String>;

/// A project's maps and schemas in base64, by their paths from its root: `Artifacts/Maps/Order.xslt`.
pub type EncodedFiles = BTreeMap<String, String>;

/// The answer of `GET /project`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    /// Absent when the server has no `--project`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// With `--editable`, a write changes the folder's files.
    #[serde(default)]
    pub editable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub loaded_time: Option<Timestamp>,
    pub problems: Vec<FileProblems>,
    /// What each workflow that this server has renamed was called. It is sent with that workflow.
    #[serde(skip)]
    pub former_names: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileProblems {
    /// A key of [`Files`].
    pub file: String,
    pub problems: Vec<Problem>,
}

/// The body of `POST /deployments`, which publishes all of a project or none of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Deployment {
    pub files: Files,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub artifacts: EncodedFiles,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
}

/// What a deployment did, or would do. An invalid project gets 400, with each problem's file in its message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Deployed {
    pub workflows: Vec<DeployedWorkflow>,
    /// Warnings, and what can't run.
    pub problems: Vec<FileProblems>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DeployedWorkflow {
    pub name: String,
    pub change: Change,
    /// The latest version after the deployment.
    pub version: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DeployedChange")]
pub enum Change {
    Created,
    Updated,
    Unchanged,
}

/// The answer of `GET /export`: the latest version of every workflow, and the project's files less their secrets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Export {
    pub files: Files,
    #[serde(default)]
    pub artifacts: EncodedFiles,
}
