//! Artifacts on their way into the store and out of it. Each content is sealed, and is kept once.

use std::collections::HashMap;
use std::sync::Arc;

use store::{Alongside, Library, Store, VersionId};
use wdl::Environment;

use crate::settings::{Artifact, ArtifactKind, Artifacts, Configuration};
use crate::{Error, Keyring, Result, Version};

/// Loads artifacts and versions. It reads from the store only the content that isn't in memory already.
pub(super) struct Loader<'a> {
    store: &'a dyn Store,
    keyring: &'a Keyring,
    known: HashMap<Vec<u8>, Artifact>,
}

impl<'a> Loader<'a> {
    pub fn new(store: &'a dyn Store, keyring: &'a Keyring, in_memory: &Configuration) -> Self {
        Self { store, keyring, known: by_hash(in_memory, keyring) }
    }

    pub async fn fill(&mut self, configuration: &mut Configuration) -> Result<()> {
        let mut library = self.store.library().await?;
        loop {
            if let Some(both) = self.read(&library.from_files).await?.zip(self.read(&library.managed).await?) {
                (configuration.artifacts, configuration.managed.artifacts) = both;
                return Ok(());
            }
            // Another worker may have replaced one since they were listed.
            if std::mem::replace(&mut library, self.store.library().await?) == library {
                return Err(missing());
            }
        }
    }

    /// Compiles a stored version of one of `workflows`, with the artifacts that it was published with.
    pub async fn version(
        &mut self,
        id: VersionId,
        workflows: impl IntoIterator<Item = &store::Workflow>,
        against: &Environment,
    ) -> Result<Arc<Version>> {
        let stored = self.store.version(id).await?.ok_or(Error::NoVersion)?;
        let of = workflows.into_iter().find(|row| row.id == stored.workflow).ok_or(Error::NoVersion)?;
        let mut version = Version::new(stored, &of.identity, self.keyring, against)?;
        version.artifacts = Arc::new(self.read(&self.store.pinned_artifacts(id).await?).await?.ok_or_else(missing)?);
        Ok(Arc::new(version))
    }

    async fn read(&mut self, listed: &[store::Artifact]) -> Result<Option<Artifacts>> {
        let mut artifacts = Vec::new();
        for store::Artifact { path, hash } in listed {
            let (kind, name) = ArtifactKind::of_path(path).ok_or_else(|| Error::damaged("an artifact's path"))?;
            if !self.known.contains_key(hash) {
                let Some(sealed) = self.store.artifact_content(hash).await? else { return Ok(None) };
                self.known.insert(hash.clone(), Artifact::new(kind, name, self.keyring.unseal(&sealed)?));
            }
            artifacts.push(Artifact { kind, name: name.to_owned(), ..self.known[hash].clone() });
        }
        Ok(Some(artifacts.into_iter().collect()))
    }
}

fn missing() -> Error {
    Error::damaged("the content of a map or a schema is missing")
}

/// Adds what it takes to get from one library to another.
pub fn write(alongside: &mut Alongside, old: &Configuration, new: &Configuration, keyring: &Keyring) {
    if (&old.artifacts, &old.managed.artifacts) == (&new.artifacts, &new.managed.artifacts) {
        return;
    }
    let stored = by_hash(old, keyring);
    let added = by_hash(new, keyring).into_iter().filter(|(hash, _)| !stored.contains_key(hash));
    alongside.contents = added.map(|(hash, artifact)| (hash, keyring.seal(&artifact.bytes))).collect();
    alongside.library =
        Some(Library { from_files: list(&new.artifacts, keyring), managed: list(&new.managed.artifacts, keyring) });
}

pub fn list(artifacts: &Artifacts, keyring: &Keyring) -> Vec<store::Artifact> {
    artifacts.iter().map(|artifact| store::Artifact { path: artifact.path(), hash: hash(artifact, keyring) }).collect()
}

fn by_hash(configuration: &Configuration, keyring: &Keyring) -> HashMap<Vec<u8>, Artifact> {
    let all = configuration.artifacts.iter().chain(configuration.managed.artifacts.iter());
    all.map(|artifact| (hash(artifact, keyring), artifact.clone())).collect()
}

fn hash(artifact: &Artifact, keyring: &Keyring) -> Vec<u8> {
    keyring.digest("artifact", &artifact.digest).into()
}
