//! A webhook action's `unsubscribe`. It is stored in the commit that ends the action and removed once it has been made,
//! so another worker makes it if this one stops first.

use std::time::Duration;

use expr::Value;
use serde::{Deserialize, Serialize};
use store::{Change, Unsubscribe};

use super::{CallSpec, Phase, Retries, Worker, reply_of};
use crate::connector::{Call, Purpose, RunOrigin};
use crate::{Error, Result};

/// All that the call needs, in a form that can outlive its run and its workflow.
#[derive(Serialize, Deserialize)]
struct Request {
    #[serde(rename = "caller")]
    spec: CallSpec,
    run: Option<RunOrigin>,
    inputs: Value,
}

impl Worker {
    pub(super) fn prepare_unsubscribe(&self, call: &Call) -> Unsubscribe {
        let request = Request {
            spec: CallSpec::new(&call.origin, &call.settings),
            run: call.origin.run.clone(),
            inputs: call.inputs.clone(),
        };
        let request = serde_json::to_vec(&request).expect("values and text can always be written");
        Unsubscribe { id: self.enqueuer.next_id(), worker: self.id, request: self.keyring.seal(&request) }
    }

    /// A drain waits for a try that is under way, but not for the next.
    pub(super) fn unsubscribe(&self, stored: Unsubscribe) {
        let mut busy = self.busy();
        tokio::spawn(async move {
            let (worker, mut retries) = (Worker::clone(&busy), Retries::default());
            loop {
                match worker.try_to_unsubscribe(&stored, &mut retries).await {
                    Ok(None) => return,
                    Ok(Some(wait)) => {
                        drop(busy);
                        let is_released = worker.phase_is(|phase| phase >= Phase::Drained);
                        if tokio::time::timeout(wait, is_released).await.is_ok() {
                            return;
                        }
                        busy = worker.busy();
                    }
                    Err(error) => return tracing::error!(%error, "a webhook's unsubscribe is left for the next start"),
                }
            }
        });
    }

    /// Answers with the wait before another try, if its retry policy calls for one.
    async fn try_to_unsubscribe(&self, stored: &Unsubscribe, retries: &mut Retries) -> Result<Option<Duration>> {
        let Request { spec, run, inputs } =
            serde_json::from_slice(&self.keyring.unseal(&stored.request)?).map_err(Error::damaged)?;
        let mut call = spec.describe(self, Purpose::Unsubscribe, inputs.clone(), None);
        call.origin.run = run;
        let (workflow, action) = (call.origin.workflow.clone(), call.origin.operation.clone());
        let outcome = self.perform(call).await;
        if let Some(wait) = retries.wait(self, Purpose::Unsubscribe, &inputs, &outcome) {
            return Ok(Some(wait));
        }
        let reply = reply_of(outcome);
        if reply.status.is_failure() {
            tracing::warn!(%workflow, %action, code = %reply.code, "cannot unsubscribe a webhook");
        }
        self.store.remove_unsubscribe(stored.id).await?;
        Ok(None)
    }
}

/// Makes the calls that other workers, or this one before its restart, have left.
pub async fn adopt(worker: Worker) {
    let mut changes = worker.store.changes_of(&[Change::Orders]);
    while worker.heard(&mut changes).await {
        if worker.is_draining() {
            continue;
        }
        match worker.store.adopt_unsubscribes(worker.id).await {
            Ok(adopted) => adopted.into_iter().for_each(|stored| worker.unsubscribe(stored)),
            Err(error) => tracing::error!(%error, "cannot look for webhooks that are left to unsubscribe"),
        }
    }
}
