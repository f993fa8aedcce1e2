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

impl ArtifactKind {
    pub const ALL: [Self; 2] = [Self::Map, Self::Schema];

    /// As a sentence has it, and an action's inputs too.
    pub fn word(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Schema => "schema",
        }
    }

    /// The comment on the versions that a change to a map or a schema makes.
    pub fn comment(self, name: &str, done: &str) -> String {
        format!("The {} {name} was {done}", self.word())
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Map => "Artifacts/Maps/",
            Self::Schema => "Artifacts/Schemas/",
        }
    }

    /// The kind and the name of what is at a path from a project's root.
    pub fn of_path(path: &str) -> Option<(Self, &str)> {
        Self::ALL.into_iter().find_map(|kind| {
            let (folder, name) = path.split_at_checked(kind.folder().len())?;
            folder.eq_ignore_ascii_case(kind.folder()).then_some((kind, name))
        })
    }
}

impl Artifact {
    /// In bytes.
    pub const LARGEST: usize = 16 << 20;
    const LONGEST_NAME: usize = 250;

    pub fn new(kind: ArtifactKind, name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        let bytes: Bytes = bytes.into();
        let hash = digest::digest(&digest::SHA256, &bytes);
        Self { kind, name: name.into(), bytes, digest: std::array::from_fn(|byte| hash.as_ref()[byte]) }
    }

    /// Refuses what is too large, and a name that an export could not write as a file below its folder.
    pub fn checked(kind: ArtifactKind, name: &str, bytes: Bytes) -> Result<Self, String> {
        let is_odd = |letter: char| letter.is_control() || matches!(letter, '\\' | ':');
        let is_bad = |part: &str| part.is_empty() || part.starts_with('.') || part.contains(is_odd);
        if name.len() > Self::LONGEST_NAME || name.split('/').any(is_bad) {
            return Err(format!(
                "'{name}' can't name a {}. A name has up to {} bytes, with / between folders. No part of it is empty, \
                 begins with a dot, or holds \\ or a colon.",
                kind.word(),
                Self::LONGEST_NAME
            ));
        }
        if bytes.len() > Self::LARGEST {
            return Err(format!(
                "The {} '{name}' is larger than the limit of {} MiB.",
                kind.word(),
                Self::LARGEST >> 20
            ));
        }
        Ok(Self::new(kind, name, bytes))
    }

    /// From a project's root.
    pub fn path(&self) -> String {
        format!("{}{}", self.kind.folder(), self.name)
    }

    fn is(&self, kind: ArtifactKind, name: &str) -> bool {
        self.kind == kind && self.name.eq_ignore_ascii_case(name)
    }
}

impl Artifacts {
    /// In any letter case. Consumption workflows leave out the extension.
    pub fn find(&self, kind: ArtifactKind, name: &str) -> Option<&Artifact> {
        let is_stem = |artifact: &&Artifact| {
            artifact.name.rsplit_once('.').is_some_and(|(stem, _)| stem.eq_ignore_ascii_case(name))
        };
        self.get(kind, name).or_else(|| self.iter().filter(|artifact| artifact.kind == kind).find(is_stem))
    }

    /// By its whole name, in any letter case.
    pub fn get(&self, kind: ArtifactKind, name: &str) -> Option<&Artifact> {
        self.iter().find(|artifact| artifact.is(kind, name))
    }

    /// Replaces its namesake.
    pub fn insert(&mut self, artifact: Artifact) {
        self.remove(artifact.kind, &artifact.name);
        let place = self.0.partition_point(|other| (other.kind, &other.name) < (artifact.kind, &artifact.name));
        self.0.insert(place, artifact);
    }

    pub fn remove(&mut self, kind: ArtifactKind, name: &str) {
        self.0.retain(|artifact| !artifact.is(kind, name));
    }

    /// In the order of their kinds and names.
    pub fn iter(&self) -> std::slice::Iter<'_, Artifact> {
        self.0.iter()
    }
}

impl FromIterator<Artifact> for Artifacts {
    fn from_iter<I: IntoIterator<Item = Artifact>>(artifacts: I) -> Self {
        let mut all = Self::default();
        artifacts.into_iter().for_each(|artifact| all.insert(artifact));
        all
    }
}
