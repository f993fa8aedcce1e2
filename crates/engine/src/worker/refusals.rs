//! The calls that triggers have refused, for their history.
//!
//! Anyone can cause one, so a refusal costs no write of its own. The newest few of each kind gather in memory and are
//! stored once a second. A crash loses the last second's.

use std::collections::HashMap;
use std::sync::Mutex;

use store::{Refusal, RefusalKey, Refusals};
use wdl::Status;
use wdl::plan::TriggerSource;

use super::Worker;
use crate::sync::locked;
use crate::{Error, Workflow};

/// In bytes.
const LONGEST_REASON: usize = 2000;

#[derive(Default)]
pub(super) struct Unstored {
    gathered: Mutex<HashMap<RefusalKey, Refusals>>,
    /// Lets a reader wait for the refusals that are on their way to the store.
    flushing: tokio::sync::Mutex<()>,
}

/// Whether the trigger fires on a call, so that a caller learns of a refusal.
pub(crate) fn is_called(workflow: &Workflow, trigger: usize) -> bool {
    matches!(workflow.version.plan().triggers[trigger].source, TriggerSource::Request { .. } | TriggerSource::Webhook)
}

impl Worker {
    /// `code` must be one of a fixed few, and `reason` must hold no credential.
    pub fn note_refusal(&self, workflow: &Workflow, trigger: usize, code: &str, reason: &str) {
        if !is_called(workflow, trigger) {
            return;
        }
        let (id, shown) = (self.enqueuer.next_id(), &reason[..reason.floor_char_boundary(LONGEST_REASON)]);
        let refusal = Refusal {
            id,
            status: if code == Error::TooManyRuns.code() { Status::Skipped } else { Status::Failed },
            code: code.to_owned(),
            reason: if shown.len() < reason.len() { format!("{shown}…") } else { reason.to_owned() },
            calls: 1,
            first_at: id.time(),
        };
        let trigger = workflow.version.plan().triggers[trigger].name.clone();
        let key = RefusalKey { workflow: workflow.id, trigger, code: code.to_owned() };
        locked(&self.live.refusals.gathered).entry(key).or_default().add(refusal);
    }

    /// Stores the refusals that have gathered. If that fails they are dropped.
    pub async fn flush_refusals(&self) {
        // On a task of its own, since a reader that hangs up must not take them along.
        let worker = self.clone();
        let flush = tokio::spawn(async move {
            let Unstored { gathered, flushing } = &worker.live.refusals;
            let _flushing = flushing.lock().await;
            let refusals = std::mem::take(&mut *locked(gathered));
            if refusals.is_empty() { Ok(()) } else { worker.store.add_refusals(refusals).await }
        });
        if let Ok(Err(error)) = flush.await {
            tracing::warn!("Some refused calls were left out of their triggers' history: {error}");
        }
    }
}
