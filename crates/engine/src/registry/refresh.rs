//! Keeps the registry in step with what other workers publish.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Registry;
use crate::{Engine, Result};

/// While the database is away, stateless workflows go on with what is known.
const CHECK_TIME: Duration = Duration::from_secs(2);

impl Engine {
    /// Afterwards the registry has every change that was answered before this was called, on whichever worker.
    /// Those who call it at once share a query.
    pub async fn catch_up(&self) {
        if !self.store().is_shared() {
            return;
        }
        let asked_at = Instant::now();
        let mut checked_at = self.shared.checked_at.lock().await;
        if *checked_at > asked_at {
            return;
        }
        let began = Instant::now();
        if let Ok(Ok(revision)) = tokio::time::timeout(CHECK_TIME, self.store().revision()).await
            && Some(revision) > self.registry().revision
            && let Err(error) = Box::pin(self.refresh()).await
        {
            tracing::error!(%error, "cannot load what another worker has published");
        }
        *checked_at = began;
    }

    pub(crate) async fn refresh(&self) -> Result<()> {
        let _publishing = self.shared.publishing.lock().await;
        self.reload().await
    }

    /// The caller holds the publishing lock.
    pub(crate) async fn reload(&self) -> Result<()> {
        let (store, earlier) = (self.store().as_ref(), self.registry());
        if Some(store.revision().await?) > earlier.revision {
            let registry = Registry::load(store, self.keyring(), &self.shared.environment, &earlier).await?;
            self.shared.registry.send_replace(Arc::new(registry));
        }
        Ok(())
    }
}
