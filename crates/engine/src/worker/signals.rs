//! Signals from outside a run: a cancellation, and a webhook's callback.

use std::sync::Arc;

use expr::Value;
use store::{Commit, RunId};

use super::Worker;
use crate::journal::encode_signal;
use crate::record::{Cancellation, Place, Signal};
use crate::{Error, Result, heavy};

impl Worker {
    /// Cancels a run, and answers once the request is on disk. The run and all the open runs under it end moments later.
    pub async fn cancel(&self, run: RunId, by: &str, note: Option<&str>) -> Result<()> {
        let status = self.archive.run(run).await?.status;
        if status.is_final() {
            return Err(Error::conflict(
                "WorkflowRunCanNotBeCancelled",
                format!("The run has already ended as {status}."),
            ));
        }
        let cancellation = Cancellation { by: by.into(), note: note.map(Into::into), run };
        let cascades = vec![encode_signal(run, &Signal::Cancel(Some(Arc::new(cancellation))), &self.keyring)];
        self.commit(Commit { cascades, ..Commit::default() }).await.map(drop)
    }

    /// Gives a webhook action the call that it is waiting for.
    pub async fn call_back(&self, run: RunId, action: &str, indexes: &[u32], outputs: Value) -> Result<()> {
        let row = self.archive.run(run).await?;
        let id = self.workflows.version(row.version).await?.plan().action_id(action);
        let place = id.map(|action| Place { action, indexes: indexes.to_vec() });
        let status =
            self.archive.read(&row, move |reader| place.as_ref().map_or(Ok(None), |place| reader.status(place)));
        if status.await?.is_none_or(|status| status.is_final()) {
            return Err(Error::conflict(
                "ActionNotWaiting",
                format!("The action '{action}' isn't waiting for a callback."),
            ));
        }
        let is_large = heavy::is_large(&outputs);
        let signal = Signal::Callback { action: action.into(), indexes: indexes.to_vec(), outputs };
        let signal = heavy::run_if(is_large, &heavy::NO_WORKFLOW, || encode_signal(run, &signal, &self.keyring)).await;
        self.commit(Commit { signals: vec![signal], ..Commit::default() }).await.map(drop)
    }
}
