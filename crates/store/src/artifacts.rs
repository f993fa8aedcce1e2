use async_trait::async_trait;

use crate::{Result, VersionId};

/// Maps and schemas. They are written with the workflows: see [`crate::Alongside`].
#[async_trait]
pub trait Artifacts {
    async fn library(&self) -> Result<Library>;

    /// Those that a version was published with.
    async fn pinned_artifacts(&self, version: VersionId) -> Result<Vec<Artifact>>;

    /// Sealed. Absent once neither the library nor any version has it.
    async fn artifact_content(&self, hash: &[u8]) -> Result<Option<Vec<u8>>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    pub path: String,
    pub hash: Vec<u8>,
}

/// The artifacts that new versions choose from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Library {
    pub from_files: Vec<Artifact>,
    pub managed: Vec<Artifact>,
}
