//! Passes on what the store announces. Each pulse also looks, in case a notification was lost.

use std::time::Duration;

use store::{Change, Changes};

use super::{Engine, locked};

const SHORTEST_PULSE: Duration = Duration::from_millis(10);

impl Engine {
    pub(crate) fn pulse(&self) -> Duration {
        self.settings().host.dispatcher.pulse.max(SHORTEST_PULSE)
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

pub async fn deliver_signals(engine: Engine) {
    let mut changes = engine.store().changes_of(&[Change::Signals]);
    while engine.heard(&mut changes).await {
        match engine.store().signalled_runs(engine.shared.worker).await {
            Ok(runs) => {
                let mailboxes = locked(&engine.shared.mailboxes);
                runs.iter().filter_map(|run| mailboxes.get(run)).for_each(|mailbox| mailbox.notify_one());
            }
            Err(error) => tracing::error!(%error, "cannot look for signals"),
        }
    }
}

pub async fn follow_publishing(engine: Engine) {
    let mut changes = engine.store().changes_of(&[Change::Workflows]);
    while engine.heard(&mut changes).await {
        if engine.store().is_shared() {
            engine.catch_up().await;
        } else if let Err(error) = engine.refresh().await {
            tracing::error!(%error, "cannot load what has been published");
        }
    }
}
