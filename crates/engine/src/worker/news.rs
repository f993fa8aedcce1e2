//! Passes on what the store announces. Each pulse also looks, in case a notification was lost.

use std::time::Duration;

use store::{Change, Changes};

use super::{Worker, locked};

const SHORTEST_PULSE: Duration = Duration::from_millis(10);

impl Worker {
    pub(crate) fn pulse(&self) -> Duration {
        self.workflows.settings().host.dispatcher.pulse.max(SHORTEST_PULSE)
    }

    /// Waits for a change or a pulse. False once the worker has closed.
    pub(crate) async fn heard(&self, changes: &mut Changes) -> bool {
        tokio::select! {
            biased;
            () = self.closed() => false,
            _ = tokio::time::timeout(self.pulse(), changes.next()) => true,
        }
    }
}

pub async fn deliver_signals(worker: Worker) {
    let mut changes = worker.store.changes_of(&[Change::Signals]);
    while worker.heard(&mut changes).await {
        match worker.store.signalled_runs(worker.id).await {
            Ok(runs) => {
                let mailboxes = locked(&worker.live.mailboxes);
                runs.iter().filter_map(|run| mailboxes.get(run)).for_each(|mailbox| mailbox.notify_one());
            }
            Err(error) => tracing::error!(%error, "cannot look for signals"),
        }
    }
}

pub async fn follow_publishing(worker: Worker) {
    let mut changes = worker.store.changes_of(&[Change::Workflows]);
    while worker.heard(&mut changes).await {
        if worker.store.is_shared() {
            worker.workflows.catch_up().await;
        } else if let Err(error) = worker.workflows.refresh().await {
            tracing::error!(%error, "cannot load what has been published");
        }
    }
}

/// Ends locks and messages whose time is up. A worker that takes no work leaves that to one that can redeliver.
pub async fn tend_messages(worker: Worker) {
    while tokio::time::timeout(worker.pulse(), worker.closed()).await.is_err() {
        if !worker.is_draining()
            && let Err(error) = worker.store.tend_messages(worker.id).await
        {
            tracing::error!(%error, "cannot look for locks that have run out");
        }
    }
}
