use async_trait::async_trait;

use crate::{Result, RunId, WorkerId};

/// The outbox of webhook actions' `unsubscribe` calls. Each is added by the [`Commit`](crate::Commit) that ends its
/// action, and outlives its run.
#[async_trait]
pub trait Unsubscribes {
    /// Gives the worker those that a lost or drained worker has left.
    async fn adopt_unsubscribes(&self, worker: WorkerId) -> Result<Vec<Unsubscribe>>;

    async fn remove_unsubscribe(&self, id: RunId) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unsubscribe {
    pub id: RunId,
    /// The one that makes the call.
    pub worker: WorkerId,
    pub request: Vec<u8>,
}
