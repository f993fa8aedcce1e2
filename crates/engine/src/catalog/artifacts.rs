//! The maps and schemas of a project's `Artifacts/` folder.

use bytes::Bytes;
use ring::digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ArtifactKind {
    Map,
    Schema,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    pub kind: ArtifactKind,
    /// Its path below `Artifacts/Maps` or `Artifacts/Schemas`, with `/` between folders.
    pub name: String,
    /// As they were saved, in whatever encoding.
    pub bytes: Bytes,
    /// SHA-256 of the bytes.
    pub digest: [u8; 32],
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Artifacts(Vec<Artifact>);

impl Artifact {
    pub fn new(kind: ArtifactKind, name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        let bytes: Bytes = bytes.into();
        let hash = digest::digest(&digest::SHA256, &bytes);
        Self { kind, name: name.into(), bytes, digest: std::array::from_fn(|byte| hash.as_ref()[byte]) }
    }
}

impl Artifacts {
    /// In any letter case. Consumption workflows leave out the extension.
    pub fn find(&self, kind: ArtifactKind, name: &str) -> Option<&Artifact> {
        let mut candidates = self.iter().filter(|artifact| artifact.kind == kind);
        let is_stem = |artifact: &&Artifact| {
            artifact.name.rsplit_once('.').is_some_and(|(stem, _)| stem.eq_ignore_ascii_case(name))
        };
        let whole = candidates.clone().find(|artifact| artifact.name.eq_ignore_ascii_case(name));
        whole.or_else(|| candidates.find(is_stem))
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Artifact> {
        self.0.iter()
    }
}

impl FromIterator<Artifact> for Artifacts {
    fn from_iter<I: IntoIterator<Item = Artifact>>(artifacts: I) -> Self {
        Self(artifacts.into_iter().collect())
    }
}
