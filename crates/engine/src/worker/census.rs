//! A gate that is new, or lists a new host, counts the calls that are in flight already. Each run enters its own.

use std::sync::Mutex;
use std::time::Duration;

use store::Change;
use tokio::sync::watch;

use super::{Engine, locked};
use crate::Result;

/// How long the change of a gate waits for a worker that doesn't answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// The next count, which every run that has made a call takes part in.
#[derive(Default)]
pub struct Census(Mutex<watch::Sender<bool>>);

/// A run's part in a count, which is over once every part has been dropped.
pub struct Part(watch::Receiver<bool>);

impl Census {
    pub fn join(&self) -> Part {
        Part(locked(&self.0).subscribe())
    }

    async fn take(&self) {
        let current = std::mem::take(&mut *locked(&self.0));
        current.send_replace(true);
        current.closed().await;
    }
}

impl Part {
    pub fn is_due(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn due(&mut self) {
        let _ = self.0.wait_for(|is_due| *is_due).await;
    }
}

impl Engine {
    /// Waits until every worker has counted its calls in flight at the gates of this revision.
    pub(crate) async fn calls_counted(&self, revision: i64) -> Result<()> {
        let mut changes = self.store().changes_of(&[Change::Workers]);
        let counted = async {
            while changes.next().await.is_some() && !self.store().are_calls_counted(revision).await? {}
            Ok(())
        };
        tokio::time::timeout(PATIENCE, counted).await.unwrap_or(Ok(()))
    }
}

pub fn follow_gates(engine: Engine) -> impl Future<Output = ()> {
    // Read before the task starts, so that it misses no change.
    let (mut registries, mut known) = (engine.watch_registry(), engine.settings());
    async move {
        while tokio::select! { () = engine.closed() => false, changed = registries.changed() => changed.is_ok() } {
            let registry = engine.registry();
            if std::mem::replace(&mut known, registry.settings.clone()).gates == registry.settings.gates {
                continue;
            }
            engine.shared.census.take().await;
            let revision = registry.revision.unwrap_or_default();
            if let Err(error) = engine.store().note_calls_counted(engine.shared.worker, revision).await {
                tracing::error!(%error, "cannot say that this worker's calls in flight are counted at the gates");
            }
        }
    }
}
