//! Keeps the registry in step with what any worker publishes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use store::{Store, VersionId, WorkflowId};
use tokio::sync::watch;

use super::library::Loader;
use super::{Registry, Workflow};
use crate::sync::locked;
use crate::{Error, Keyring, Result, Settings, Version};

/// How many versions that no longer serve stay compiled.
const OLD_VERSIONS: usize = 256;
/// While the database is away, stateless workflows go on with what is known.
const CHECK_TIME: Duration = Duration::from_secs(2);

/// The published workflows as they are now, and their versions. Only a [`crate::Publisher`] changes them.
pub struct Workflows {
    store: Arc<dyn Store>,
    keyring: Arc<Keyring>,
    /// App settings that win over the project's.
    pub(crate) environment: HashMap<String, String>,
    registry: watch::Sender<Arc<Registry>>,
    /// Held while the registry is changed or loaded.
    pub(crate) publishing: tokio::sync::Mutex<()>,
    /// When the last look at the store's revision began.
    checked_at: tokio::sync::Mutex<Instant>,
    versions: Mutex<HashMap<VersionId, Arc<Version>>>,
}

impl Workflows {
    pub(crate) async fn load(
        store: Arc<dyn Store>,
        keyring: Arc<Keyring>,
        environment: HashMap<String, String>,
    ) -> Result<Arc<Self>> {
        let (registry, publishing, versions) = Default::default();
        let checked_at = Instant::now().into();
        let workflows = Self { store, keyring, environment, registry, publishing, checked_at, versions };
        workflows.refresh().await.map(|()| Arc::new(workflows))
    }

    pub fn registry(&self) -> Arc<Registry> {
        self.registry.borrow().clone()
    }

    pub(crate) fn watch(&self) -> watch::Receiver<Arc<Registry>> {
        self.registry.subscribe()
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.registry.borrow().settings.clone()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Workflow>> {
        self.registry.borrow().get(name).cloned()
    }

    /// As [`Self::get`], with an error for a workflow that isn't published.
    pub fn named(&self, name: &str) -> Result<Arc<Workflow>> {
        self.get(name).ok_or_else(|| Error::NoWorkflow(name.to_owned()))
    }

    pub async fn version(&self, id: VersionId) -> Result<Arc<Version>> {
        if let Some(known) = locked(&self.versions).get(&id) {
            return Ok(known.clone());
        }
        let registry = self.registry();
        let serving = registry.iter().find(|workflow| workflow.version.id == id);
        let version = match serving {
            Some(workflow) => workflow.version.clone(),
            None => {
                let mut loader = Loader::new(&*self.store, &self.keyring, &registry.settings.configuration);
                loader.version(id, &self.store.workflows().await?, &registry.environment()).await?
            }
        };
        let mut versions = locked(&self.versions);
        if versions.len() >= OLD_VERSIONS {
            versions.clear();
        }
        versions.insert(id, version.clone());
        Ok(version)
    }

    pub async fn numbered_version(&self, workflow: WorkflowId, number: u32) -> Result<Arc<Version>> {
        let newest = self.store.versions(workflow, Some(number), 1).await?;
        self.version(newest.iter().find(|version| version.number == Some(number)).ok_or(Error::NoVersion)?.id).await
    }

    /// Brings the registry up to date: it gets every change that was answered before this was called, on whichever worker.
    /// Those who call it at once share a query.
    pub async fn catch_up(&self) {
        if !self.store.is_shared() {
            return;
        }
        let asked_at = Instant::now();
        let mut checked_at = self.checked_at.lock().await;
        if *checked_at > asked_at {
            return;
        }
        let began = Instant::now();
        if let Ok(Ok(revision)) = tokio::time::timeout(CHECK_TIME, self.store.revision()).await
            && Some(revision) > self.registry().revision
            && let Err(error) = Box::pin(self.refresh()).await
        {
            tracing::error!(%error, "cannot load what another worker has published");
        }
        *checked_at = began;
    }

    pub(crate) async fn refresh(&self) -> Result<()> {
        let _publishing = self.publishing.lock().await;
        self.reload().await
    }

    /// The caller holds the publishing lock.
    pub(crate) async fn reload(&self) -> Result<()> {
        let (store, earlier) = (self.store.as_ref(), self.registry());
        if Some(store.revision().await?) > earlier.revision {
            let registry = Registry::load(store, &self.keyring, &self.environment, &earlier).await?;
            self.registry.send_replace(Arc::new(registry));
        }
        Ok(())
    }
}
