//! Maps and schemas. The body of a `PUT` is the file itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Resource;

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
