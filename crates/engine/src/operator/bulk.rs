//! Resubmitting, cancelling or dismissing many runs. The selection is frozen at once; [`driver`] works through it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use store::{NewOperation, OperationId};

use super::{Operator, Selection};
use crate::{Error, Resubmit, Result, ResumeFrom, VersionChoice};

/// In runs a second: about one every quarter of an hour.
const SLOWEST_PACE: f64 = 0.001;
/// How long a stop waits for the outcome of the run in hand, so that its answer has the final counts.
const STOP_WAIT: Duration = Duration::from_secs(1);

/// Stored with its operation as JSON, so its names are part of the store's format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BulkRequest {
    pub action: BulkAction,
    pub by: String,
    pub note: Option<String>,
    /// Runs a second.
    pub pace: Option<f64>,
    /// Refuse unless a preview of the same selection would show what the one with this revision did.
    #[serde(skip)]
    pub revision: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum BulkAction {
    Resubmit {
        from: ResumeFrom,
        version: Option<VersionChoice>,
        /// Also runs that have a disposition.
        include_handled: bool,
        /// Also child runs that the resubmit of a selected run covers.
        include_children: bool,
    },
    Cancel,
    Dismiss,
}

impl BulkAction {
    /// What a bulk resubmit asks for each run, bar its author and key.
    pub(super) fn resubmit(&self) -> Option<Resubmit> {
        let Self::Resubmit { from, version, include_handled, .. } = self else { return None };
        Some(Resubmit {
            from: from.clone(),
            version: *version,
            unless_handled: !include_handled,
            ..Resubmit::default()
        })
    }
}

#[derive(Debug, Clone)]
pub struct BulkOperation {
    pub request: BulkRequest,
    pub stored: store::Operation,
}

impl TryFrom<store::Operation> for BulkOperation {
    type Error = Error;

    fn try_from(stored: store::Operation) -> Result<Self> {
        let damaged = |error| Error::Damaged(format!("the request of operation {}: {error}", stored.id.0));
        Ok(Self { request: serde_json::from_slice(&stored.request).map_err(damaged)?, stored })
    }
}

impl Operator {
    /// Answers once the selection is on disk. With a `key` that was used before, it answers with that operation.
    pub async fn start_bulk(
        &self,
        request: &BulkRequest,
        selection: Selection,
        key: Option<&str>,
    ) -> Result<OperationId> {
        if let Some(key) = key
            && let Some(first) = self.store.operation_with_key(key).await?
        {
            return Ok(first);
        }
        if request.pace.is_some_and(|pace| !(SLOWEST_PACE..=f64::MAX).contains(&pace)) {
            let message = format!("The pace is in runs a second, and must be at least {SLOWEST_PACE}.");
            return Err(Error::bad_request("InvalidPace", message));
        }
        let runs = self.freeze(&request.action, selection, request.revision.as_deref()).await?;
        let request = serde_json::to_vec(request).map_err(Error::damaged)?;
        Ok(self.store.create_operation(NewOperation { key, request: &request, runs: &runs }).await?)
    }

    pub async fn bulk_operation(&self, operation: OperationId) -> Result<Option<BulkOperation>> {
        self.store.operation(operation).await?.map(BulkOperation::try_from).transpose()
    }

    /// Every open operation, then the newest `ended` of the others.
    pub async fn bulk_operations(&self, ended: usize) -> Result<Vec<BulkOperation>> {
        self.store.operations(ended).await?.into_iter().map(BulkOperation::try_from).collect()
    }

    /// Once this answers, the operation acts on no more runs, but for one that it has in hand.
    pub async fn stop_bulk(&self, operation: OperationId) -> Result<()> {
        self.store.stop_operation(operation).await?;
        _ = tokio::time::timeout(STOP_WAIT, self.drivers.turn.lock()).await;
        Ok(())
    }
}
