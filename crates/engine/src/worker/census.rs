//! A gate that is new, or lists a new host, counts the calls that are in flight already. Each run enters its own.

use std::sync::Mutex;

use tokio::sync::watch;

use super::{Worker, locked};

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

pub fn follow_gates(worker: Worker) -> impl Future<Output = ()> {
    // Read before the task starts, so that it misses no change.
    let (mut registries, mut known) = (worker.workflows.watch(), worker.workflows.settings());
    async move {
        while tokio::select! { () = worker.closed() => false, changed = registries.changed() => changed.is_ok() } {
            let registry = worker.workflows.registry();
            if std::mem::replace(&mut known, registry.settings.clone()).gates == registry.settings.gates {
                continue;
            }
            worker.live.census.take().await;
            let revision = registry.revision.unwrap_or_default();
            if let Err(error) = worker.store.note_calls_counted(worker.id, revision).await {
                tracing::error!(%error, "cannot say that this worker's calls in flight are counted at the gates");
            }
        }
    }
}
