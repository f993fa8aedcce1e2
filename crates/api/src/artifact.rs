//! Maps and schemas. The body of a `PUT` is the file itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::catalogue::{ACTIONS, Entry, Named};

use crate::{Fault, RawJson, Resource};

/// The `type` of a map, and the first segment of its path.
pub const MAPS: &str = "maps";
pub const SCHEMAS: &str = "schemas";

pub type Artifact = Resource<ArtifactProperties>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactProperties {
    /// In bytes.
    pub size: u64,
    pub read_only: bool,
    /// The workflows whose latest version can come to use it.
    pub used_by: Vec<String>,
    /// Changes with its content, and with `usedBy`.
    pub etag: String,
    /// Its beginning as text, when it is read on its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

impl ArtifactProperties {
    /// How many bytes of a file the preview shows.
    pub const PREVIEWED: usize = 256 << 10;
}

/// The answer of `GET /maps/{m}/text`: a file as an editor holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactText {
    /// With no byte order mark, and a line feed for each line end.
    pub text: String,
    /// Changes with the content alone.
    pub revision: String,
    /// For `If-Match`.
    pub etag: String,
}

/// The body of `PUT /maps/{m}/text`. The file keeps its encoding, byte order mark and line ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactEdit {
    pub text: String,
}

/// The body of `POST /maps/{m}/test`, which saves nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactTest {
    /// Tried in place of the saved file, of which there need be none.
    pub text: Option<String>,
    /// The type of the action that applies it, such as `Xslt`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Of a Liquid action, such as `JsonToJson`.
    pub kind: Option<String>,
    /// The sample, as the action's `content`.
    pub content: RawJson,
    /// The action's other inputs, such as `xsltParameters`. They hold no expressions.
    #[serde(default)]
    pub inputs: serde_json::Map<String, serde_json::Value>,
}

/// What an action made of a sample.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactTestResult {
    /// As text. Absent when the action failed, or has no output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Whether `output` is only the beginning.
    pub is_cut: bool,
    /// The action's error, as a run would record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Fault>,
    /// Each place where the XML departs from the schema.
    pub violations: Vec<String>,
}

/// The actions that apply a file of this `type`.
pub fn actions_for(kind: &str) -> impl Iterator<Item = &'static Entry> + use<> {
    let named = if kind == MAPS { Named::Map } else { Named::Schema };
    ACTIONS.iter().filter(move |entry| entry.naming(named).next().is_some())
}

/// Whether a map is a Liquid template by its name.
pub fn is_liquid(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".liquid")
}
